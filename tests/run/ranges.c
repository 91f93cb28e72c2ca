/* A C program that knows only NVTX. `nvtx_c NAME [ARGUMENT]` runs one of its loops. */
#include <c/own_clock.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void pop_in_plugin(const char* domain);

static void in_thread(void* (*body)(void*), void* argument) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, body, argument) != 0 || pthread_join(thread, NULL) != 0) abort();
}

static void timed(const char* step_name, int steps) {
  for (int n = 0; n < steps; ++n) {
    char name[64];
    snprintf(name, sizeof(name), "%s %d", step_name, 100 + n);
    Readings step;
    Readings input;
    OPENING(step, nvtxRangePushA(name));
    OPENING(input, nvtxRangePushA("load"));
    pause_ms(4);
    CLOSING(input, nvtxRangePop());
    nvtxRangePushA("forward");
    pause_ms(6);
    nvtxRangePop();
    CLOSING(step, nvtxRangePop());
    tell_step(100 + n, step, input);
  }
}

typedef struct {
  nvtxRangeId_t range;
  Readings readings;
} Request;

static void* serve(void* argument) {
  Request* request = argument;
  pause_ms(4);
  CLOSING(request->readings, nvtxRangeEnd(request->range));
  return NULL;
}

/* The main thread makes no NVTX call until long after another has ended its input range. */
static void started(void) {
  for (int n = 0; n < 12; ++n) {
    Readings step;
    Request request;
    nvtxRangeId_t range = 0;
    OPENING(step, range = nvtxRangeStartA("step"));
    OPENING(request.readings, request.range = nvtxRangeStartA("load"));
    in_thread(serve, &request);
    pause_ms(6);
    CLOSING(step, nvtxRangeEnd(range));
    tell_step(n, step, request.readings);
  }
}

static nvtxEventAttributes_t with_message(int type, nvtxMessageValue_t message) {
  const nvtxEventAttributes_t attributes = {
      .version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = type, .message = message};
  return attributes;
}

static nvtxEventAttributes_t named(const char* name) {
  return with_message(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = name});
}

static void in_every_way(const nvtxEventAttributes_t* attributes, nvtxDomainHandle_t domain) {
  nvtxRangePushEx(attributes);
  nvtxRangePop();
  nvtxRangeEnd(nvtxRangeStartEx(attributes));
  nvtxMarkEx(attributes);
  nvtxDomainRangePushEx(domain, attributes);
  nvtxDomainRangePop(domain);
  nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, attributes));
  nvtxDomainMarkEx(domain, attributes);
}

static void send_messages(void) {
  nvtxRangePushA("narrow");
  nvtxRangePop();
  nvtxRangeEnd(nvtxRangeStartA("narrow"));
  nvtxMarkA("narrow");
  const wchar_t* wide = L"wide \u00e9\u6f22\U0001F600";
  nvtxRangePushW(wide);
  nvtxRangePop();
  nvtxRangeEnd(nvtxRangeStartW(wide));
  nvtxMarkW(wide);
  nvtxMarkA(NULL);
  nvtxMarkW(NULL);

  nvtxDomainHandle_t domain = nvtxDomainCreateW(L"mod\u00e8le");
  char brief[] = "registered";
  const nvtxEventAttributes_t all[] = {
      named("in attributes"),
      with_message(NVTX_MESSAGE_TYPE_UNICODE, (nvtxMessageValue_t){.unicode = L"wide in attributes"}),
      with_message(NVTX_MESSAGE_TYPE_REGISTERED,
                   (nvtxMessageValue_t){.registered = nvtxDomainRegisterStringA(domain, brief)}),
      with_message(NVTX_MESSAGE_TYPE_REGISTERED,
                   (nvtxMessageValue_t){.registered = nvtxDomainRegisterStringW(domain, L"wide registered")}),
      with_message(NVTX_MESSAGE_UNKNOWN, (nvtxMessageValue_t){.ascii = NULL}),
  };
  brief[0] = '?';
  for (size_t i = 0; i < sizeof(all) / sizeof(*all); ++i) in_every_way(&all[i], domain);
  in_every_way(NULL, domain);
}

#define MARK_PAYLOAD(type, member, value)                \
  do {                                                   \
    nvtxEventAttributes_t attributes = named("payload"); \
    attributes.payload.ullValue = ~0ULL;                 \
    attributes.payloadType = NVTX_PAYLOAD_TYPE_##type;   \
    attributes.payload.member = (value);                 \
    nvtxMarkEx(&attributes);                             \
  } while (0)

static void send_payloads(void) {
  MARK_PAYLOAD(UNSIGNED_INT64, ullValue, 1ULL << 40);
  MARK_PAYLOAD(INT64, llValue, -2);
  MARK_PAYLOAD(DOUBLE, dValue, 0.25);
  MARK_PAYLOAD(UNSIGNED_INT32, uiValue, 4000000000U);
  MARK_PAYLOAD(INT32, iValue, -5);
  MARK_PAYLOAD(FLOAT, fValue, 1.5F);
}

static void* name_itself(void* unused) {
  nvtxMarkA("from the worker");
  nvtxNameOsThreadW((uint32_t)pthread_self(), L"worker");
  return unused;
}

static void every_call(void) {
  nvtxNameOsThreadA((uint32_t)syscall(SYS_gettid), "a name of more than 15 bytes");
  nvtxRangePushA("step");
  send_messages();
  send_payloads();
  in_thread(name_itself, NULL);
  nvtxRangePop();
}

static void cross_domains(void) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("model");
  const nvtxEventAttributes_t first = named("first");
  const int step = nvtxRangePushA("step");
  const int in_domain = nvtxDomainRangePushEx(domain, &first);
  const int second = nvtxRangePushA("second");
  pop_in_plugin("model");
  nvtxMarkA("between");
  const int too_many = nvtxDomainRangePop(domain);
  const int popped = nvtxRangePop();
  const nvtxRangeId_t range = nvtxRangeStartA("ended twice");
  nvtxRangeEnd(range);
  nvtxRangeEnd(range);
  nvtxRangeEnd(0);
  nvtxRangeEnd(~0ULL);
  printf("{\"levels\": [%d, %d, %d, %d, %d, %d]}\n", step, in_domain, second, too_many, popped, nvtxRangePop());
}

static nvtxRangeId_t handed_on;

/* Ends whichever range another thread has left, and leaves one of its own. */
static void* hand_on_ranges(void* unused) {
  for (int i = 0; i < 2000; ++i) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("pool");
    const nvtxEventAttributes_t job = with_message(
        NVTX_MESSAGE_TYPE_REGISTERED, (nvtxMessageValue_t){.registered = nvtxDomainRegisterStringA(domain, "job")});
    nvtxDomainRangePushEx(domain, &job);
    nvtxRangeEnd(__atomic_exchange_n(&handed_on, nvtxRangeStartA("load"), __ATOMIC_ACQ_REL));
    nvtxDomainRangePop(domain);
  }
  return unused;
}

static void crowd(void) {
  pthread_t threads[4];
  nvtxRangePushA("step");
  for (int i = 0; i < 4; ++i) {
    if (pthread_create(&threads[i], NULL, hand_on_ranges, NULL) != 0) abort();
  }
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
  nvtxRangeEnd(handed_on);
  nvtxRangePop();
}

int main(int argc, char** argv) {
  const char* name = argc > 1 ? argv[1] : "";
  if (strcmp(name, "timed") == 0 && argc == 3) timed(argv[2], 12);
  if (strcmp(name, "endless") == 0) timed("step", 30000);
  if (strcmp(name, "started") == 0) started();
  if (strcmp(name, "every_call") == 0) every_call();
  if (strcmp(name, "cross_domains") == 0) cross_domains();
  if (strcmp(name, "crowd") == 0) crowd();
  return 0;
}
