#include "app/common/progress.h"

#include <math.h>

enum { BAR_WIDTH = 30, LINE_WIDTH = 76 };

/* Short runs show nothing. */
struct progress progress_begin(FILE *stream, bool terminal, const char *label) {
    return (struct progress){stream, terminal, label, terminal ? 1 : 5, false};
}

void format_duration(double seconds, char *text, size_t size) {
    const double whole = ceil(seconds);
    if (whole < 60)
        snprintf(text, size, "%.0f s", whole);
    else if (whole < 3600)
        snprintf(text, size, "%.0f min %02.0f s", floor(whole / 60), fmod(whole, 60));
    else
        snprintf(text, size, "%.0f h %02.0f min", floor(whole / 3600), fmod(floor(whole / 60), 60));
}

void progress_update(struct progress *progress, double fraction, double elapsed) {
    if (!progress->stream || elapsed < progress->due || fraction <= 0 || fraction >= 1) return;
    char left[32];
    format_duration(elapsed * (1 - fraction) / fraction, left, sizeof left);
    const int percent = (int)(100 * fraction);
    if (progress->terminal) {
        char bar[BAR_WIDTH + 1] = "";
        for (int i = 0; i < BAR_WIDTH; i++)
            bar[i] = i < (int)(BAR_WIDTH * fraction) ? '#' : '.';
        char line[2 * LINE_WIDTH];
        snprintf(line, sizeof line, "%s [%s] %2d%%, %s left", progress->label, bar, percent, left);
        fprintf(progress->stream, "\r%-*s", LINE_WIDTH, line);
        progress->bar_showing = true;
        progress->due = elapsed + 0.2;
    } else {
        fprintf(progress->stream, "nbody_curl: %s: %d%% done, about %s left\n", progress->label,
                percent, left);
        /* Ever rarer, down to one line in ten minutes. */
        progress->due = elapsed + fmin(elapsed, 600);
    }
    (void)fflush(progress->stream);
}

void progress_end(struct progress *progress) {
    if (progress->bar_showing) fprintf(progress->stream, "\r%*s\r", LINE_WIDTH, "");
    progress->bar_showing = false;
}
