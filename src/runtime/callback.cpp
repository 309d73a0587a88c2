#include "runtime/callback.h"

#include <pthread.h>

#include <algorithm>
#include <list>
#include <map>
#include <memory>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "runtime/capture.h"
#include "runtime/control_task.h"
#include "runtime/interruption.h"
#include "runtime/locked.h"
#include "runtime/stream.h"

namespace uncanny::runtime {
namespace {

struct Report {
  Callback callback;
  Point point;
  uint64_t thread;
  std::shared_ptr<Fault> fault;  ///< If there is one, the callback is not called.
  bool done = false;
};

struct Reports {
  bool is_subscribed(uint64_t thread) const {
    return std::ranges::any_of(threads, [&](const auto& entry) { return entry.second == thread; });
  }

  std::map<int, uint64_t> threads;  ///< By stream.
  std::list<std::shared_ptr<Report>> waiting;
};

void post_report(Callback callback, bool blocking) {
  const Stream& stream = *Stream::running();
  const auto report =
      std::make_shared<Report>(Report{callback, stream.progress(), 0, stream.fault()});
  {
    const Locked<Reports> reports;
    const auto subscriber = reports->threads.find(stream.id());
    if (subscriber == reports->threads.end()) {
      fail(ACL_ERROR_RT_STREAM_NO_CB_REG, "no thread is subscribed to the stream any more");
    }
    report->thread = subscriber->second;
    reports->waiting.push_back(report);
    reports.notify_all();
  }
  if (!blocking || report->fault) return;
  wait_interruptibly(kNever, [&](Deadline until) {
    return Locked<Reports>().wait(until, [&] { return report->done; });
  });
}

void call(Callback callback, const Point& after) {
  Observers::notify(&Observer::host_saw, after);
  callback.function(callback.argument);
}

std::shared_ptr<Report> take_report(uint64_t thread, Deadline deadline) {
  std::shared_ptr<Report> report;
  wait_interruptibly(deadline, [&](Deadline until) {
    Locked<Reports> reports;
    return reports.wait(until, [&] {
      const auto found = std::ranges::find(reports->waiting, thread, &Report::thread);
      // Clients start the thread first and subscribe it afterwards, so a bounded wait is allowed.
      if (found == reports->waiting.end())
        return deadline == kNever && !reports->is_subscribed(thread);
      report = std::move(*found);
      reports->waiting.erase(found);
      return true;
    });
  });
  if (report) return report;
  if (Locked<Reports>()->is_subscribed(thread))
    fail(ACL_ERROR_RT_REPORT_TIMEOUT, "no callback came");
  fail(ACL_ERROR_RT_THREAD_SUBSCRIBE, "thread {} is subscribed to no stream", thread);
}

}  // namespace

void launch_host_function(Stream& stream, Callback callback) {
  const auto run = [callback] {
    if (!Stream::running()->fault()) call(callback, Stream::running()->progress());
  };
  enqueue(stream, control_task("host function", run, true));
}

void subscribe_thread(uint64_t thread, const Stream& stream) {
  const Locked<Reports> reports;
  const auto [entry, added] = reports->threads.emplace(stream.id(), thread);
  if (!added) {
    fail(ACL_ERROR_RT_STREAM_SUBSCRIBE, "stream {} already has thread {} subscribed", stream.id(),
         entry->second);
  }
}

void unsubscribe_thread(uint64_t thread, const Stream& stream) {
  const Locked<Reports> reports;
  const auto entry = reports->threads.find(stream.id());
  if (entry == reports->threads.end() || entry->second != thread) {
    fail(ACL_ERROR_RT_STREAM_SUBSCRIBE, "thread {} is not subscribed to stream {}", thread,
         stream.id());
  }
  reports->threads.erase(entry);
  // The thread will not come for these, and the stream must not wait for it.
  std::erase_if(reports->waiting, [&](const auto& report) {
    report->done = report->point.stream == stream.id();
    return report->done;
  });
  reports.notify_all();
}

void launch_callback(Stream& stream, Callback callback, bool blocking) {
  if (!Locked<Reports>()->threads.contains(stream.id())) {
    fail(ACL_ERROR_RT_STREAM_NO_CB_REG,
         "stream {} has no thread to run callbacks: call aclrtSubscribeReport first", stream.id());
  }
  enqueue(stream, control_task(
                      "callback", [callback, blocking] { post_report(callback, blocking); }, true));
}

void process_report(Deadline deadline) {
  const auto report = take_report(pthread_self(), deadline);
  // Clients ignore what this call returns, so the fault does not count as reported.
  if (const auto& fault = report->fault) {
    fail(fault->code(), "a callback was skipped: {}", fault->message());
  }
  call(report->callback, report->point);
  const Locked<Reports> reports;
  report->done = true;
  reports.notify_all();
}

}  // namespace uncanny::runtime
