/* Builds wherever the stand-in can. */
#include <optional>
#include <ucontext.h>

int main() {
    std::optional<ucontext_t> context;
    return getcontext(&context.emplace());
}
