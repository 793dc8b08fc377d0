/* Work runs as late as CUDA allows, so that a missing wait always shows. */
#include "standin.h"

#include <deque>
#include <list>

struct standin_stream {
    int device = 0;
    bool destroyed = false;
    size_t done = 0;
    std::list<std::function<void()>> waiting;

    size_t end() const {
        return done + waiting.size();
    }

    void run_until(size_t place) {
        while (done < place) {
            waiting.front()();
            waiting.pop_front();
            done++;
        }
    }
};

struct standin_event {
    int device;
    standin_stream *stream;
    size_t place;
};

namespace {

/* Each device's default stream comes first. None is ever removed, as events may outlive them. */
std::deque<standin_stream> &all_streams() {
    static std::deque<standin_stream> streams;
    while (streams.size() < standin::device_count) {
        streams.emplace_back();
        streams.back().device = static_cast<int>(streams.size()) - 1;
    }
    return streams;
}

standin_stream *find(cudaStream_t handle) {
    if (!handle) return &all_streams()[standin::current_device()];
    for (standin_stream &stream : all_streams())
        if (&stream == handle && !stream.destroyed) return handle;
    return nullptr;
}

cudaError_t bad_handle() {
    return standin::report(cudaErrorInvalidResourceHandle);
}

cudaError_t finish(cudaStream_t handle) {
    standin_stream *stream = find(handle);
    if (!stream) return bad_handle();
    stream->run_until(stream->end());
    return cudaSuccess;
}

} // namespace

cudaError_t standin::enqueue(cudaStream_t handle, std::function<void()> work) {
    standin_stream *stream = find(handle);
    if (!stream || stream->device != current_device()) return bad_handle();
    stream->waiting.push_back(std::move(work));
    return cudaSuccess;
}

cudaError_t standin::enqueue_and_wait(cudaStream_t stream, std::function<void()> work) {
    const cudaError_t result = enqueue(stream, std::move(work));
    return result == cudaSuccess ? finish(stream) : result;
}

void standin::finish_device(int device) {
    for (standin_stream &stream : all_streams())
        if (stream.device == device) stream.run_until(stream.end());
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    if (flags != cudaStreamNonBlocking) return standin::report(cudaErrorNotSupported);
    const auto held = standin::lock();
    *stream = &all_streams().emplace_back();
    (*stream)->device = standin::current_device();
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    const auto held = standin::lock();
    if (!stream || finish(stream) != cudaSuccess) return bad_handle();
    stream->destroyed = true;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    const auto held = standin::lock();
    return finish(stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    const auto held = standin::lock();
    if (!event) return bad_handle();
    return standin::enqueue(stream, [mark = *event] {
        if (mark.stream) mark.stream->run_until(mark.place);
    });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
    *event = new standin_event{standin::current_device(), nullptr, 0};
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    if (!event) return bad_handle();
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    const auto held = standin::lock();
    standin_stream *found = find(stream);
    if (!event || !found || found->device != event->device) return bad_handle();
    event->stream = found;
    event->place = found->end();
    return cudaSuccess;
}
