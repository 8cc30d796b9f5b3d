// Counts deliveries of every signal. Each line of input is an order, and gets one line in answer.
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_int counts[NSIG];

static void count(int number) {
  counts[number]++;
}

static void obey(const char *order, int number) {
  if (strcmp(order, "setsid") == 0)
    setsid();
  if (strcmp(order, "setpgid") == 0)
    setpgid(0, 0);
  if (strcmp(order, "kill-group") == 0)
    kill(0, number);
  if (strcmp(order, "kill-parent") == 0)
    kill(getppid(), number);
  if (strcmp(order, "exit") == 0)
    exit(number);
  printf("{\"pid\": %d, \"parent\": %d, \"counts\": [0", getpid(), getppid());
  for (int i = 1; i < NSIG; i++)
    printf(",%d", counts[i]);
  puts("]}");
  fflush(stdout);
}

int main(void) {
  for (int number = 1; number < NSIG; number++)
    if (number != SIGTSTP)
      sigaction(number, &(struct sigaction){.sa_handler = count, .sa_flags = SA_RESTART}, NULL);
  for (char line[64]; fgets(line, sizeof line, stdin);) {
    size_t length = strcspn(line, " \n");
    int number = (int)strtol(line + length, NULL, 10);
    line[length] = '\0';
    obey(line, number);
  }
  return 0;
}
