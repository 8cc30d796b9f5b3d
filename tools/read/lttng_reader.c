#include "read/lttng_reader.h"

#include <babeltrace2/babeltrace.h>
#include <glib/gstdio.h>

#include "provider.h"
#include "read/progress.h"

enum { MAX_FIELDS = 24, ABSENT = -1, ROUGH_EVENT_SIZE = 80 };

// How one of LTTng's event classes maps to the schema.
struct binding {
  int id; // ABSENT for an event that is not ours
  int members[MAX_FIELDS];
  int source_member;
};

struct reading {
  const struct event_sink *sink;
  unsigned origin;
  GHashTable *bindings;
  GByteArray *bytes[MAX_FIELDS];
  uint32_t too_new;
};

static bool has_type(const bt_field_class *class, enum field_type type) {
  bt_field_class_type actual = bt_field_class_get_type(class);
  if (type == FIELD_text)
    return actual == BT_FIELD_CLASS_TYPE_STRING;
  if (type == FIELD_bytes || type == FIELD_phases)
    return bt_field_class_type_is(actual, BT_FIELD_CLASS_TYPE_ARRAY) &&
           bt_field_class_get_type(bt_field_class_array_borrow_element_field_class_const(class)) ==
               BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER;
  return actual == (type == FIELD_i32 || type == FIELD_i64 ? BT_FIELD_CLASS_TYPE_SIGNED_INTEGER
                                                           : BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER);
}

static int member_index(const bt_field_class *payload, const char *name, enum field_type type) {
  for (uint64_t i = 0; payload && i < bt_field_class_structure_get_member_count(payload); i++) {
    const bt_field_class_structure_member *member =
        bt_field_class_structure_borrow_member_by_index_const(payload, i);
    if (strcmp(bt_field_class_structure_member_get_name(member), name) == 0 &&
        has_type(bt_field_class_structure_member_borrow_field_class_const(member), type))
      return (int)i;
  }
  return ABSENT;
}

static struct binding *bind_class(const bt_event_class *class) {
  const char *name = bt_event_class_get_name(class);
  const bt_field_class *payload = bt_event_class_borrow_payload_field_class_const(class);
  struct binding *binding = g_new(struct binding, 1);
  binding->id = ABSENT;
  binding->source_member = member_index(payload, PROVIDER_PROCESS_FIELD, FIELD_u64);
  if (!name || !g_str_has_prefix(name, "uvscope:") || binding->source_member == ABSENT)
    return binding;
  for (int id = 0; id < EVENT_COUNT; id++) {
    if (strcmp(name + strlen("uvscope:"), event_classes[id].name) != 0)
      continue;
    binding->id = id;
    g_assert(event_classes[id].field_count <= MAX_FIELDS);
    for (size_t i = 0; i < event_classes[id].field_count; i++)
      binding->members[i] =
          member_index(payload, event_classes[id].fields[i].name, event_classes[id].fields[i].type);
  }
  return binding;
}

static uint64_t element(const bt_field *array, uint64_t index) {
  return bt_field_integer_unsigned_get_value(
      bt_field_array_borrow_element_field_by_index_const(array, index));
}

static void copy_field(void *member, const struct field *field, const bt_field *value,
                       GByteArray *storage) {
  if (field->type == FIELD_text) {
    // babeltrace 2.0 leaves an earlier event's text in a string of length 0.
    *(const char **)member =
        value && bt_field_string_get_length(value) ? bt_field_string_get_value(value) : "";
  } else if (!value) {
    memset(member, 0, field->size);
  } else if (field->type == FIELD_phases) {
    for (uint64_t i = 0; i < PHASE_COUNT; i++)
      ((uint64_t *)member)[i] = i < bt_field_array_get_length(value) ? element(value, i) : 0;
  } else if (field->type == FIELD_bytes) {
    g_byte_array_set_size(storage, MIN(bt_field_array_get_length(value), UINT16_MAX));
    for (guint i = 0; i < storage->len; i++)
      storage->data[i] = element(value, i);
    *(struct bytes *)member = (struct bytes){storage->data, storage->len};
  } else {
    uint64_t number = field->type == FIELD_i32 || field->type == FIELD_i64
                          ? (uint64_t)bt_field_integer_signed_get_value(value)
                          : bt_field_integer_unsigned_get_value(value);
    memcpy(member, &number, field->size);
  }
}

static const bt_field *member_at(const bt_field *payload, int index) {
  return index == ABSENT ? NULL
                         : bt_field_structure_borrow_member_field_by_index_const(payload, index);
}

static void read_event(struct reading *reading, const bt_event *in) {
  const bt_event_class *class = bt_event_borrow_class_const(in);
  struct binding *binding = g_hash_table_lookup(reading->bindings, class);
  if (!binding)
    g_hash_table_insert(reading->bindings, (void *)class, binding = bind_class(class));
  if (binding->id == ABSENT || !(reading->sink->wanted >> binding->id & 1))
    return;
  const bt_field *payload = bt_event_borrow_payload_field_const(in);
  const struct event_class *ours = &event_classes[binding->id];
  struct event event = {.id = binding->id};
  for (size_t i = 0; i < ours->field_count; i++)
    copy_field((char *)&event.as + ours->fields[i].offset, &ours->fields[i],
               member_at(payload, binding->members[i]), reading->bytes[i]);
  if (event.id == EVENT_process && event.as.process.format > TRACE_FORMAT)
    reading->too_new = event.as.process.format;
  uint64_t source = bt_field_integer_unsigned_get_value(member_at(payload, binding->source_member));
  reading->sink->on_event(reading->sink->context, reading->origin, source, &event);
}

static void read_message(struct reading *reading, const bt_message *message) {
  uint64_t count = 1; // at least, where LTTng does not say
  switch (bt_message_get_type(message)) {
  case BT_MESSAGE_TYPE_EVENT:
    read_event(reading, bt_message_event_borrow_event_const(message));
    return;
  case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
    bt_message_discarded_events_get_count(message, &count);
    break;
  case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
    bt_message_discarded_packets_get_count(message, &count);
    break;
  default:
    return;
  }
  if (reading->sink->on_lost)
    reading->sink->on_lost(reading->sink->context, count);
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *iterator,
                                                                  void *context) {
  struct reading *reading = context;
  bt_message_array_const messages;
  uint64_t count;
  bt_message_iterator_next_status status = bt_message_iterator_next(iterator, &messages, &count);
  if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
    return (bt_graph_simple_sink_component_consume_func_status)status;
  for (uint64_t i = 0; i < count; i++) {
    read_message(reading, messages[i]);
    bt_message_put_ref(messages[i]);
  }
  progress_advance(count * ROUGH_EVENT_SIZE);
  return reading->too_new ? BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END
                          : BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

struct plugins {
  const bt_plugin *ctf;
  const bt_plugin *utils;
};

static const bt_component_source *add_source(bt_graph *graph, const struct plugins *plugins,
                                             const char *folder) {
  bt_value *parameters = bt_value_map_create();
  bt_value *inputs;
  bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs);
  bt_value_array_append_string_element(inputs, folder);
  const bt_component_source *source = NULL;
  bt_graph_add_source_component(
      graph, bt_plugin_borrow_source_component_class_by_name_const(plugins->ctf, "fs"), "source",
      parameters, BT_LOGGING_LEVEL_NONE, &source);
  bt_value_put_ref(parameters);
  return source;
}

// LTTng has a stream for each CPU, which the muxer puts back in order of time.
static bool run_graph(bt_graph *graph, const struct plugins *plugins, const char *folder,
                      struct reading *reading) {
  const bt_component_source *source = add_source(graph, plugins, folder);
  const bt_component_filter *muxer;
  const bt_component_sink *sink;
  if (!source ||
      bt_graph_add_filter_component(
          graph, bt_plugin_borrow_filter_component_class_by_name_const(plugins->utils, "muxer"),
          "muxer", NULL, BT_LOGGING_LEVEL_NONE, &muxer) ||
      bt_graph_add_simple_sink_component(graph, "sink", NULL, consume, NULL, reading, &sink))
    return false;
  for (uint64_t i = 0; i < bt_component_source_get_output_port_count(source); i++)
    if (bt_graph_connect_ports(
            graph, bt_component_source_borrow_output_port_by_index_const(source, i),
            bt_component_filter_borrow_input_port_by_index_const(muxer, i), NULL))
      return false;
  return !bt_graph_connect_ports(
             graph, bt_component_filter_borrow_output_port_by_index_const(muxer, 0),
             bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL) &&
         bt_graph_run(graph) == BT_GRAPH_RUN_STATUS_OK;
}

static void read_folder(const struct plugins *plugins, const char *folder,
                        struct reading *reading) {
  bt_graph *graph = bt_graph_create(0);
  if (!run_graph(graph, plugins, folder, reading)) {
    const bt_error *error = bt_current_thread_take_error();
    g_autofree char *description =
        g_strdup_printf("%s: %s", folder,
                        error && bt_error_get_cause_count(error)
                            ? bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0))
                            : "unreadable");
    if (reading->sink->on_damage)
      reading->sink->on_damage(reading->sink->context, description);
    if (error)
      bt_error_release(error);
  }
  bt_graph_put_ref(graph);
  g_hash_table_remove_all(reading->bindings);
}

static void expect_files_of(const char *folder) {
  g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    GStatBuf status;
    if (g_stat(path, &status) == 0)
      progress_expect(status.st_size);
  }
}

static const bt_plugin *find_plugin(const char *name) {
  const bt_plugin *plugin = NULL;
  bt_plugin_find(name, BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin);
  return plugin;
}

bool lttng_read(const GPtrArray *folders, const struct event_sink *sink, GError **error) {
  bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
  struct plugins plugins = {find_plugin("ctf"), find_plugin("utils")};
  bool has_plugins = plugins.ctf && plugins.utils;
  struct reading reading = {.sink = sink,
                            .origin = trace_new_origin(),
                            .bindings = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
  for (size_t i = 0; i < MAX_FIELDS; i++)
    reading.bytes[i] = g_byte_array_new();
  for (guint i = 0; i < folders->len; i++)
    expect_files_of(folders->pdata[i]);
  for (guint i = 0; has_plugins && !reading.too_new && i < folders->len; i++)
    read_folder(&plugins, folders->pdata[i], &reading);

  if (!has_plugins)
    g_set_error(error, TRACE_ERROR, 0,
                "reading an LTTng trace needs babeltrace2's plugins. Install babeltrace2.");
  else if (reading.too_new)
    trace_refuse_format(folders->pdata[0], reading.too_new, error);
  for (size_t i = 0; i < MAX_FIELDS; i++)
    g_byte_array_unref(reading.bytes[i]);
  g_hash_table_unref(reading.bindings);
  bt_plugin_put_ref(plugins.ctf);
  bt_plugin_put_ref(plugins.utils);
  return has_plugins && !reading.too_new;
}
