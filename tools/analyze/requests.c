#include "analyze/requests.h"

#include "base/say.h"

// Paths with no pattern and the addresses of peers have no end, and `metrics` runs for months.
enum { INTERNED_MAX = 4096 };

#define MAIN_SHARE 0.74 // three samples of four, however they are rounded
#define STRAY_SHARE 0.1

const struct request *request_intern(const char *method, const char *route, const char *trigger) {
  static const struct request others[] = {{"*", "(other routes)", "(other routes)"},
                                          {.name = "(other triggers)"}};
  static GHashTable *tables[G_N_ELEMENTS(others)];
  enum request_sort sort = *method ? OF_REQUESTS : OF_TRIGGERS;
  if (!*method && !*trigger)
    return NULL;
  if (!tables[sort])
    tables[sort] = g_hash_table_new(g_str_hash, g_str_equal);
  g_autofree char *name = *method ? g_strjoin(" ", method, route, NULL) : g_strdup(trigger);
  struct request *request = g_hash_table_lookup(tables[sort], name);
  if (request || g_hash_table_size(tables[sort]) == INTERNED_MAX)
    return request ? request : &others[sort];
  request = g_new(struct request, 1);
  *request = (struct request){text_intern(*method ? method : NULL),
                              text_intern(*method ? route : NULL), text_intern(name)};
  g_hash_table_insert(tables[sort], g_steal_pointer(&name), request);
  return request;
}

GArray *requests_new(void) {
  return g_array_new(false, false, sizeof(struct request_time));
}

void requests_add(GArray *requests, const struct request *request, double time, double count) {
  FOR_EACH_VALUE (struct request_time, known, requests) {
    if (known->request == request) {
      known->time += time;
      known->count += count;
      return;
    }
  }
  g_array_append_vals(requests, &(struct request_time){request, time, .count = count}, 1);
}

void requests_merge(GArray *into, const GArray *from) {
  FOR_EACH_VALUE (const struct request_time, entry, from) {
    requests_add(into, entry->request, entry->time, entry->count);
  }
}

double requests_time(const GArray *requests) {
  double time = 0;
  FOR_EACH_VALUE (const struct request_time, entry, requests) {
    time += entry->time;
  }
  return time;
}

static bool is_of(const struct request_time *entry, enum request_sort sort) {
  return entry->request && !entry->request->method == (sort == OF_TRIGGERS);
}

static double time_of(const GArray *requests, enum request_sort sort) {
  double time = 0;
  FOR_EACH_VALUE (const struct request_time, entry, requests) {
    time += is_of(entry, sort) ? entry->time : 0;
  }
  return time;
}

static int compare_entries(const void *a, const void *b) {
  const struct request_time *first = a;
  const struct request_time *second = b;
  int order = descending((float)first->time, (float)second->time); // however they were added up
  return order ? order : strcmp(first->request->name, second->request->name);
}

GArray *requests_ranked(const GArray *requests, enum request_sort sort) {
  double whole = requests_time(requests);
  GArray *ranked = requests_new();
  FOR_EACH_VALUE (const struct request_time, entry, requests) {
    struct request_time copy = {entry->request, entry->time, entry->count, entry->time / whole};
    if (is_of(entry, sort) && entry->time > 0)
      g_array_append_val(ranked, copy);
  }
  g_array_sort(ranked, compare_entries);
  return ranked;
}

const struct request *requests_main(const GArray *requests, enum request_sort sort) {
  double least = MAX(requests_time(requests) / 2, MAIN_SHARE * time_of(requests, sort));
  FOR_EACH_VALUE (const struct request_time, entry, requests) {
    if (is_of(entry, sort) && entry->time > least)
      return entry->request;
  }
  return NULL;
}

void requests_settle(GArray *requests) {
  double whole = requests_time(requests);
  enum request_sort sort = time_of(requests, OF_REQUESTS) > whole / 2 ? OF_REQUESTS : OF_TRIGGERS;
  bool is_told = time_of(requests, sort) > whole / 2;
  const struct request *leading = requests_main(requests, sort);
  g_autoptr(GArray) sampled = g_array_copy(requests);
  g_array_set_size(requests, 0);
  FOR_EACH_VALUE (const struct request_time, entry, sampled) {
    bool is_stray = leading && (entry->count < 2 || entry->time < STRAY_SHARE * whole);
    const struct request *kept = is_told && is_of(entry, sort) ? entry->request : NULL;
    requests_add(requests, is_stray ? leading : kept, entry->time / whole, 0);
  }
}
