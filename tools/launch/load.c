#include "launch/load.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/units.h"
#include "launch/process_tree.h"

#define NAP (25 * MS)
#define SETTLING_MAX (2 * SECOND)
#define WATCHING (2 * SECOND)
#define STOPPING_MAX (5 * SECOND)

enum { INSPECTOR_PORT = 9229 };

static double now(void) {
  return 1000.0 * (double)g_get_monotonic_time();
}

// False once the deadline has passed.
static bool nap_before(double deadline) {
  g_usleep((gulong)(NAP / 1000));
  return now() < deadline;
}

static bool server_runs(struct load *load) {
  return !g_atomic_int_get(&load->server_has_ended);
}

static GArray *server_ports(const struct load *load) {
  g_autoptr(GArray) tree = process_tree(load->server);
  return process_tree_ports(tree);
}

static bool await_port(struct load *load) {
  for (double deadline = now() + load->patience; server_runs(load) && nap_before(deadline);) {
    g_autoptr(GArray) ports = server_ports(load);
    FOR_EACH_VALUE (const unsigned, port, ports) {
      if (load->port ? *port == load->port : *port != INSPECTOR_PORT) {
        load->port = *port;
        return true;
      }
    }
  }
  return false;
}

// In a group of its own, so that all of it can be stopped if the server dies.
static void become_load(void *unused) {
  (void)unused;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  setpgid(0, 0);
  signal(SIGTTOU, SIG_IGN);
}

static bool spawn_load(const struct load *load, pid_t *pid) {
  g_autofree char *port = g_strdup_printf("%u", load->port);
  g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "UVSCOPE_PORT", port, true);
  return g_spawn_async(NULL, (char *[]){"/bin/sh", "-c", (char *)load->command, NULL}, environment,
                       G_SPAWN_DO_NOT_REAP_CHILD, become_load, NULL, pid, NULL);
}

// Adds the port's connections to those `seen`, and says whether any was new.
static bool see_connections(unsigned port, GHashTable *seen) {
  g_autoptr(GArray) ports = g_array_new(false, false, sizeof port);
  g_array_append_val(ports, port);
  g_autoptr(GHashTable) connections = ports_connections(ports);
  bool has_new = false;
  FOR_EACH_ENTRY (connection, value, connections) {
    has_new |= g_hash_table_add(seen, GUINT_TO_POINTER(GPOINTER_TO_UINT(connection) << 16 | port));
  }
  return has_new;
}

// The connections that a port has when it is first seen may be left from an earlier run.
static void survey_port(struct load *load, unsigned number, GHashTable *seen) {
  for (struct load_port *port = load->ports; port < load->ports + load->port_count; port++)
    if (port->number == number) {
      port->is_loaded = port->is_loaded || see_connections(number, seen);
      return;
    }
  if (load->port_count == LOAD_PORTS_MAX || (number == INSPECTOR_PORT && number != load->port))
    return;
  load->ports[load->port_count++].number = number;
  see_connections(number, seen);
}

static void survey_ports(struct load *load, GHashTable *seen) {
  g_autoptr(GArray) ports = server_ports(load);
  FOR_EACH_VALUE (const unsigned, port, ports) {
    survey_port(load, *port, seen);
  }
}

static enum load_outcome run_load(struct load *load, GHashTable *seen) {
  survey_ports(load, seen);
  pid_t pid;
  if (!spawn_load(load, &pid))
    return LOAD_NOT_STARTED;
  while (waitpid(pid, &load->wait_status, WNOHANG) == 0) {
    if (!server_runs(load))
      kill(-pid, SIGKILL);
    survey_ports(load, seen);
    nap_before(0);
  }
  if (load->wait_status)
    return LOAD_FAILED;
  survey_ports(load, seen);
  for (unsigned i = 0; i < load->port_count; i++)
    if (load->ports[i].is_loaded)
      return LOAD_DONE;
  return LOAD_MADE_NO_CONNECTION;
}

// A handler can go on working after its response, and that is part of the load too.
static void let_settle(struct load *load) {
  int calm = 0;
  for (double deadline = now() + SETTLING_MAX; calm < 2 && nap_before(deadline);) {
    g_autoptr(GArray) tree = process_tree(load->server);
    calm = process_tree_is_busy(tree) ? 0 : calm + 1;
  }
}

// Nothing shows that a server at rest has a timer set, so it gets a fixed time.
static void watch_deferred_work(struct load *load, double deadline, GHashTable *seen) {
  while (server_runs(load) && nap_before(deadline))
    continue;
  let_settle(load);
  survey_ports(load, seen);
  load->watched_until = 1000 * g_get_real_time();
}

// Each process is told, since a shell passes no signal on. False if the server had ended already.
static bool stop_server(struct load *load, GArray *earlier) {
  g_autoptr(GArray) tree = process_tree(server_runs(load) ? load->server : 0);
  bool was_running = tree->len > 0;
  const GArray *members = was_running ? tree : earlier;
  process_tree_signal(members, SIGTERM);
  for (double deadline = now() + STOPPING_MAX; process_tree_signal(members, 0);)
    if (!nap_before(deadline) && process_tree_signal(members, SIGKILL))
      break;
  return was_running;
}

static void *drive(void *context) {
  struct load *load = context;
  bool listens = await_port(load);
  g_autoptr(GArray) tree = process_tree(server_runs(load) ? load->server : 0);
  load->outcome = LOAD_NEVER_LISTENED;
  if (listens) {
    load->begin = 1000 * g_get_real_time();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    load->outcome = run_load(load, seen);
    double deadline = now() + WATCHING;
    let_settle(load);
    load->end = 1000 * g_get_real_time();
    if (load->outcome == LOAD_DONE)
      watch_deferred_work(load, deadline, seen);
  }
  if (!stop_server(load, tree))
    load->outcome = LOAD_SERVER_ENDED;
  return NULL;
}

void load_start(pid_t server, void *context) {
  struct load *load = context;
  load->server = server;
  load->outcome = LOAD_NOT_STARTED;
  load->thread = g_thread_try_new("load", drive, load, NULL);
  if (!load->thread)
    kill(server, SIGKILL);
}

void load_finish(struct load *load) {
  g_atomic_int_set(&load->server_has_ended, true);
  if (load->thread)
    g_thread_join(g_steal_pointer(&load->thread));
}
