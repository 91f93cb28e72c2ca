/* Plays its arguments as NVTX calls.
 *
 *   +NAME   push            -       pop          @DOMAIN  the domain of what follows; @ alone is the default one
 *   (NAME   start           )       end the oldest started range
 *   { ... } in a thread, which is joined         F ... }  in a forked child, which is waited for
 *   !       die at once, as by kill -9 */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static nvtxDomainHandle_t domain;
static nvtxRangeId_t started[10000];
static int start_count;
static int end_count;

static nvtxEventAttributes_t named(const char* name) {
  const nvtxEventAttributes_t attributes = {.version = NVTX_VERSION,
                                            .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                            .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                            .message.ascii = name};
  return attributes;
}

static void* play(void* words);

static void play_elsewhere(char** word) {
  pthread_t thread;
  if (**word == '{') {
    if (pthread_create(&thread, NULL, play, word + 1) != 0 || pthread_join(thread, NULL) != 0) abort();
  } else if (fork() == 0) {
    play(word + 1);
    exit(0);
  } else {
    wait(NULL);
  }
}

static void* play(void* words) {
  for (char** word = words; *word != NULL && **word != '}'; ++word) {
    const char action = **word;
    const nvtxEventAttributes_t attributes = named(*word + 1);
    if (action == '+') nvtxDomainRangePushEx(domain, &attributes);
    if (action == '-') nvtxDomainRangePop(domain);
    if (action == '(') started[start_count++] = nvtxDomainRangeStartEx(domain, &attributes);
    if (action == ')') nvtxDomainRangeEnd(domain, started[end_count++]);
    if (action == '@') domain = (*word)[1] != '\0' ? nvtxDomainCreateA(*word + 1) : NULL;
    if (action == '!') raise(SIGKILL);
    if (action != '{' && action != 'F') continue;
    play_elsewhere(word);
    while (**word != '}') ++word;
  }
  return NULL;
}

int main(int argc, char** argv) {
  if (argc > 1) play(argv + 1);
  return 0;
}
