#include "launch/process_tree.h"

#include <signal.h>

#include "base/containers.h"

#define LISTENING "0A"

// It runs beside the main thread, so it cannot use say().
static char *read_file(pid_t pid, const char *name) {
  g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
  char *text = NULL;
  g_file_get_contents(path, &text, NULL, NULL);
  return text;
}

bool process_tree_is_readable(void) {
  return g_file_test("/proc/net/tcp", G_FILE_TEST_EXISTS);
}

// False for one that has ended.
static bool read_member(pid_t pid, struct tree_member *member) {
  enum { STATE, PARENT, BORN = 19 }; // counted from after the name, which may hold anything
  g_autofree char *text = pid > 0 ? read_file(pid, "stat") : NULL;
  const char *name_end = text ? strrchr(text, ')') : NULL;
  g_auto(GStrv) fields = name_end && name_end[1] ? g_strsplit(name_end + 2, " ", 0) : NULL;
  if (!fields || g_strv_length(fields) <= BORN)
    return false;
  *member = (struct tree_member){pid, (pid_t)g_ascii_strtoll(fields[PARENT], NULL, 10),
                                 g_ascii_strtoull(fields[BORN], NULL, 10), fields[STATE][0]};
  return member->state != 'Z';
}

GArray *process_tree(pid_t root) {
  GArray *tree = g_array_new(false, false, sizeof(struct tree_member));
  g_autoptr(GArray) others = g_array_new(false, false, sizeof(struct tree_member));
  g_autoptr(GDir) listing = g_dir_open("/proc", 0, NULL);
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    struct tree_member member;
    if (read_member((pid_t)g_ascii_strtoll(name, NULL, 10), &member))
      g_array_append_val(member.pid == root ? tree : others, member);
  }
  for (guint i = 0; i < tree->len; i++) {
    pid_t parent = g_array_index(tree, struct tree_member, i).pid;
    FOR_EACH_VALUE (const struct tree_member, other, others) {
      if (other->parent == parent)
        g_array_append_vals(tree, other, 1);
    }
  }
  return tree;
}

bool process_tree_signal(const GArray *tree, int number) {
  bool any_lives = false;
  FOR_EACH_VALUE (const struct tree_member, member, tree) {
    struct tree_member now;
    if (read_member(member->pid, &now) && now.born == member->born)
      any_lives |= kill(member->pid, number) == 0;
  }
  return any_lives;
}

bool process_tree_is_busy(const GArray *tree) {
  FOR_EACH_VALUE (const struct tree_member, member, tree) {
    g_autofree char *sleeps_in = read_file(member->pid, "wchan");
    if (member->state == 'R' || member->state == 'D' || (sleeps_in && strstr(sleeps_in, "futex")))
      return true;
  }
  return false;
}

struct socket_row {
  unsigned port, remote_port;
  bool is_listening;
  guint64 inode;
};

static void add_rows(GArray *rows, const char *path) {
  g_autofree char *text = NULL;
  g_autoptr(GRegex) row = g_regex_new(
      "^ *\\d+: \\w+:(\\w+) \\w+:(\\w+) (\\w+)(?: +\\S+){5} +(\\d+)", G_REGEX_MULTILINE, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  if (!g_file_get_contents(path, &text, NULL, NULL))
    return;
  for (g_regex_match(row, text, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, NULL)) {
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    struct socket_row next = {
        g_ascii_strtoull(parts[1], NULL, 16), g_ascii_strtoull(parts[2], NULL, 16),
        g_str_equal(parts[3], LISTENING), g_ascii_strtoull(parts[4], NULL, 10)};
    g_array_append_val(rows, next);
  }
}

static GArray *read_sockets(void) {
  GArray *rows = g_array_new(false, false, sizeof(struct socket_row));
  add_rows(rows, "/proc/net/tcp");
  add_rows(rows, "/proc/net/tcp6");
  return rows;
}

static void add_ports(GArray *ports, pid_t pid, const GArray *rows) {
  g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
  g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *target = g_file_read_link(path, NULL);
    if (!target || !g_str_has_prefix(target, "socket:["))
      continue;
    guint64 inode = g_ascii_strtoull(target + strlen("socket:["), NULL, 10);
    FOR_EACH_VALUE (const struct socket_row, row, rows) {
      if (row->is_listening && row->inode == inode)
        g_array_append_val(ports, row->port);
    }
  }
}

GArray *process_tree_ports(const GArray *tree) {
  GArray *ports = g_array_new(false, false, sizeof(unsigned));
  g_autoptr(GArray) rows = read_sockets();
  FOR_EACH_VALUE (const struct tree_member, member, tree) {
    add_ports(ports, member->pid, rows);
  }
  return ports;
}

// A closed connection stays listed for a minute, at whichever end closed first.
GHashTable *ports_connections(const GArray *ports) {
  GHashTable *connections = g_hash_table_new(NULL, NULL);
  g_autoptr(GArray) rows = read_sockets();
  FOR_EACH_VALUE (const struct socket_row, row, rows) {
    FOR_EACH_VALUE (const unsigned, port, ports) {
      if (!row->is_listening && (row->port == *port || row->remote_port == *port))
        g_hash_table_add(connections, GUINT_TO_POINTER(row->port ^ row->remote_port));
    }
  }
  return connections;
}
