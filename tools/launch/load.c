#include "launch/load.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/units.h"
#include "launch/process_tree.h"

#define NAP (25 * MS)
#define SETTLING_MAX (2 * SECOND)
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

static GHashTable *server_connections(const struct load *load) {
  g_autoptr(GArray) ports = server_ports(load);
  return ports_connections(ports);
}

static bool has_new_connection(const struct load *load, GHashTable *earlier) {
  g_autoptr(GHashTable) connections = server_connections(load);
  FOR_EACH_ENTRY (connection, value, connections) {
    if (!g_hash_table_contains(earlier, connection))
      return true;
  }
  return false;
}

static enum load_outcome run_load(struct load *load) {
  g_autoptr(GHashTable) earlier = server_connections(load);
  pid_t pid;
  if (!spawn_load(load, &pid))
    return LOAD_NOT_STARTED;
  bool has_connected = false;
  while (waitpid(pid, &load->wait_status, WNOHANG) == 0) {
    if (!server_runs(load))
      kill(-pid, SIGKILL);
    has_connected = has_connected || has_new_connection(load, earlier);
    nap_before(0);
  }
  if (load->wait_status)
    return LOAD_FAILED;
  return has_connected || has_new_connection(load, earlier) ? LOAD_DONE : LOAD_MADE_NO_CONNECTION;
}

// A handler can go on working after its response, and that is part of the load too.
static void let_settle(struct load *load) {
  int calm = 0;
  for (double deadline = now() + SETTLING_MAX; calm < 2 && nap_before(deadline);) {
    g_autoptr(GArray) tree = process_tree(load->server);
    calm = process_tree_is_busy(tree) ? 0 : calm + 1;
  }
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
    load->outcome = run_load(load);
    let_settle(load);
    load->end = 1000 * g_get_real_time();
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
