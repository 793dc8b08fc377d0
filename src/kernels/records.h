/* Item kernels over the records of particles. Like those of step.h, they need double precision. */
#ifndef NBC_KERNELS_RECORDS_H
#define NBC_KERNELS_RECORDS_H

#include "kernels/order.h"

DEVICE_FUNCTION void count_chosen(const nbc_choice_job *job, int64_t row,
                                  count_chosen_buffers buffers) {
    const wide number = buffers.records[row * NBC_RECORD + job->column];
    buffers.counts[row] = number >= widen(job->lowest) && number <= widen(job->highest);
}

DEVICE_FUNCTION void list_chosen(const nbc_choice_job *job, int64_t row,
                                 list_chosen_buffers buffers) {
    const int64_t to = buffers.offsets[row];
    for (int c = 0; c < NBC_RECORD && buffers.offsets[row + 1] > to; c++) {
        buffers.chosen[(job->first + to) * NBC_RECORD + c] = buffers.records[row * NBC_RECORD + c];
    }
}

DEVICE_FUNCTION void close_gaps(const nbc_gap_job *job, int64_t row, close_gaps_buffers buffers) {
    const int64_t from = row + keys_before(buffers.gaps, job->gaps, (uint64_t)row + 1);
    UNROLL
    for (int a = 0; a < 3; a++) {
        buffers.new_positions[3 * row + a] = buffers.positions[3 * from + a];
        buffers.new_strengths[3 * row + a] = buffers.strengths[3 * from + a];
    }
    buffers.new_cores[row] = buffers.cores[from];
    buffers.new_marks[row] = buffers.marks[from];
}

DEVICE_FUNCTION void mark_particle(const nbc_mark_job *job, int64_t row,
                                   mark_particle_buffers buffers) {
    const wide id = widen(job->first_id) + (wide)row;
    buffers.marks[job->offset + row * job->stride] = job->is_static ? -1 - id : id;
}

#endif
