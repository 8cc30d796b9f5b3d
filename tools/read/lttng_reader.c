#include "read/lttng_reader.h"

#include <babeltrace2/babeltrace.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <unistd.h>

#include "base/cli.h"
#include "provider.h"
#include "read/lttng_damage.h"
#include "read/lttng_excerpt.h"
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
  struct excerpts *excerpts;
  GHashTable *bindings;
  GHashTable *absent_streams; // of our channels, with no packet yet, or with a gap before the next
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

static const struct binding *binding_of(struct reading *reading, const bt_event_class *class) {
  struct binding *binding = g_hash_table_lookup(reading->bindings, class);
  if (!binding)
    g_hash_table_insert(reading->bindings, (void *)class, binding = bind_class(class));
  return binding;
}

static void read_event(struct reading *reading, const bt_event *in) {
  const struct binding *binding = binding_of(reading, bt_event_borrow_class_const(in));
  if (binding->id == ABSENT || !((reading->sink->wanted | EXCERPT_EVENTS) >> binding->id & 1))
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
  excerpts_take(reading->excerpts, source, &event, !g_hash_table_size(reading->absent_streams));
}

// A session may have other channels, whose losses are not ours.
static bool is_ours(struct reading *reading, const bt_stream *stream) {
  const bt_stream_class *class = bt_stream_borrow_class_const(stream);
  for (uint64_t i = 0; i < bt_stream_class_get_event_class_count(class); i++)
    if (binding_of(reading, bt_stream_class_borrow_event_class_by_index_const(class, i))->id !=
        ABSENT)
      return true;
  return false;
}

static void note_absence(struct reading *reading, const bt_stream *stream) {
  if (is_ours(reading, stream))
    g_hash_table_add(reading->absent_streams, (void *)stream);
}

static void note_loss(struct reading *reading, const bt_stream *stream, uint64_t count) {
  if (reading->sink->on_lost && is_ours(reading, stream))
    reading->sink->on_lost(reading->sink->context, count);
}

// Each CPU's buffer is overwritten at its own pace, so a snapshot is whole only from the time at
// which the last of them begins.
static void read_message(struct reading *reading, const bt_message *message) {
  uint64_t count = 1; // at least, where LTTng does not say
  switch (bt_message_get_type(message)) {
  case BT_MESSAGE_TYPE_EVENT:
    read_event(reading, bt_message_event_borrow_event_const(message));
    break;
  case BT_MESSAGE_TYPE_STREAM_BEGINNING:
    note_absence(reading, bt_message_stream_beginning_borrow_stream_const(message));
    break;
  case BT_MESSAGE_TYPE_PACKET_BEGINNING:
    g_hash_table_remove(
        reading->absent_streams,
        bt_packet_borrow_stream_const(bt_message_packet_beginning_borrow_packet_const(message)));
    break;
  case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
    bt_message_discarded_events_get_count(message, &count);
    note_loss(reading, bt_message_discarded_events_borrow_stream_const(message), count);
    break;
  case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
    bt_message_discarded_packets_get_count(message, &count);
    note_loss(reading, bt_message_discarded_packets_borrow_stream_const(message), count);
    note_absence(reading, bt_message_discarded_packets_borrow_stream_const(message));
    break;
  default:
    break;
  }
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

static const bt_component_class_source *ctf_source(const struct plugins *plugins) {
  return bt_plugin_borrow_source_component_class_by_name_const(plugins->ctf, "fs");
}

// The UUID that a session's chunks and snapshots share; or else the folder's own name.
static char *session_of(const struct plugins *plugins, const char *folder) {
  bt_value *parameters = bt_value_map_create();
  bt_value_map_insert_string_entry(parameters, "type", "directory");
  bt_value_map_insert_string_entry(parameters, "input", folder);
  bt_query_executor *query = bt_query_executor_create(
      bt_component_class_source_as_component_class_const(ctf_source(plugins)),
      "babeltrace.support-info", parameters);
  const bt_value *answer = NULL;
  bt_query_executor_query(query, &answer);
  bt_current_thread_clear_error(); // reading the folder will say it again
  const bt_value *group = answer && bt_value_is_map(answer)
                              ? bt_value_map_borrow_entry_value_const(answer, "group")
                              : NULL;
  char *session = g_strdup(group ? bt_value_string_get(group) : folder);
  bt_value_put_ref(answer);
  bt_query_executor_put_ref(query);
  bt_value_put_ref(parameters);
  return session;
}

// Lists of folders. Read together, they are put in order, and a packet that two have counts once.
static GPtrArray *group_by_session(const struct plugins *plugins, const GPtrArray *folders) {
  GPtrArray *sessions = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
  g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (guint i = 0; i < folders->len; i++) {
    g_autofree char *name = session_of(plugins, folders->pdata[i]);
    GPtrArray *session = g_hash_table_lookup(by_name, name);
    if (!session) {
      g_ptr_array_add(sessions, session = g_ptr_array_new());
      g_hash_table_insert(by_name, g_steal_pointer(&name), session);
    }
    g_ptr_array_add(session, folders->pdata[i]);
  }
  return sessions;
}

static const bt_component_source *add_source(bt_graph *graph, const struct plugins *plugins,
                                             const GPtrArray *folders) {
  bt_value *parameters = bt_value_map_create();
  bt_value *inputs;
  bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs);
  for (guint i = 0; i < folders->len; i++)
    bt_value_array_append_string_element(inputs, folders->pdata[i]);
  const bt_component_source *source = NULL;
  bt_graph_add_source_component(graph, ctf_source(plugins), "source", parameters,
                                BT_LOGGING_LEVEL_NONE, &source);
  bt_value_put_ref(parameters);
  return source;
}

// LTTng has a stream for each CPU, which the muxer puts back in order of time.
static bool run_graph(bt_graph *graph, const struct plugins *plugins, const GPtrArray *folders,
                      struct reading *reading) {
  const bt_component_source *source = add_source(graph, plugins, folders);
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

static void read_session(const struct plugins *plugins, const GPtrArray *folders,
                         struct reading *reading) {
  bt_graph *graph = bt_graph_create(0);
  if (!run_graph(graph, plugins, folders, reading)) {
    const bt_error *error = bt_current_thread_take_error();
    lttng_note_damage(reading->sink, folders->pdata[0],
                      error && bt_error_get_cause_count(error)
                          ? bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0))
                          : "unreadable");
    if (error)
      bt_error_release(error);
  }
  bt_graph_put_ref(graph);
  g_hash_table_remove_all(reading->bindings);
  g_hash_table_remove_all(reading->absent_streams);
  excerpts_end_session(reading->excerpts);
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

// libbabeltrace2 meets some damage with a failed assertion, from which there is no way back.
static void refuse_on_abort(int number) {
  static const char message[] =
      "uvscope: reading an LTTng trace failed, and it is probably damaged. Try it without its "
      "`index` folders, or record it again.\n";
  (void)number;
  (void)!write(STDERR_FILENO, message, sizeof message - 1);
  _exit(EXIT_TROUBLE);
}

static void read_folders(const struct plugins *plugins, const GPtrArray *folders,
                         struct reading *reading) {
  struct sigaction previous;
  sigaction(SIGABRT, &(struct sigaction){.sa_handler = refuse_on_abort}, &previous);
  g_autoptr(GPtrArray) readable = lttng_readable_folders(folders, reading->sink);
  for (guint i = 0; i < readable->len; i++)
    expect_files_of(readable->pdata[i]);
  g_autoptr(GPtrArray) sessions = group_by_session(plugins, readable);
  for (guint i = 0; !reading->too_new && i < sessions->len; i++)
    read_session(plugins, sessions->pdata[i], reading);
  sigaction(SIGABRT, &previous, NULL);
}

// The tarball has a libbabeltrace2 of its own, which the system's plugins need not match.
static const bt_plugin *bundled_plugin(const char *name) {
  g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *file = g_strdup_printf("../../libexec/uvscope/babeltrace-plugin-%s.so", name);
  g_autofree char *path = g_canonicalize_filename(file, self);
  const bt_plugin_set *set = NULL;
  if (!g_file_test(path, G_FILE_TEST_EXISTS) ||
      bt_plugin_find_all_from_file(path, BT_FALSE, &set) != BT_PLUGIN_FIND_ALL_FROM_FILE_STATUS_OK)
    return NULL;
  const bt_plugin *plugin = bt_plugin_set_borrow_plugin_by_index_const(set, 0);
  bt_plugin_get_ref(plugin);
  bt_plugin_set_put_ref(set);
  return plugin;
}

static const bt_plugin *find_plugin(const char *name) {
  const bt_plugin *plugin = bundled_plugin(name);
  if (!plugin)
    bt_plugin_find(name, BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin);
  return plugin;
}

bool lttng_read(const GPtrArray *folders, const struct event_sink *sink, GError **error) {
  bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
  struct plugins plugins = {find_plugin("ctf"), find_plugin("utils")};
  bool has_plugins = plugins.ctf && plugins.utils;
  struct reading reading = {.sink = sink,
                            .excerpts = excerpts_new(sink),
                            .absent_streams = g_hash_table_new(NULL, NULL),
                            .bindings = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
  for (size_t i = 0; i < MAX_FIELDS; i++)
    reading.bytes[i] = g_byte_array_new();
  if (has_plugins)
    read_folders(&plugins, folders, &reading);

  if (!has_plugins)
    g_set_error(error, TRACE_ERROR, 0,
                "reading an LTTng trace needs babeltrace2's plugins. Install babeltrace2.");
  else if (reading.too_new)
    trace_refuse_format(folders->pdata[0], reading.too_new, error);
  for (size_t i = 0; i < MAX_FIELDS; i++)
    g_byte_array_unref(reading.bytes[i]);
  excerpts_free(reading.excerpts);
  g_hash_table_unref(reading.absent_streams);
  g_hash_table_unref(reading.bindings);
  bt_plugin_put_ref(plugins.ctf);
  bt_plugin_put_ref(plugins.utils);
  return has_plugins && !reading.too_new;
}
