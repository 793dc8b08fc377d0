# The kernels are compiled once for each instruction set, and chosen at run time.
cpu_kernel_sources = \
    src/cpu/sum_single.c src/cpu/sum_double.c src/cpu/items_single.c src/cpu/items_double.c
# Fused operations are written out, so that no compiler setting changes the bits.
cpu_kernel_cflags = $(library_cflags) -fno-math-errno -ffp-contract=off

noinst_LTLIBRARIES += src/cpu/libcpu.la
portable_libraries += src/cpu/libcpu.la
src_cpu_libcpu_la_SOURCES = \
    src/cpu/backend.c $(cpu_kernel_sources) \
    src/cpu/items.h src/cpu/kernels.h src/cpu/lanes.h src/cpu/lanes_avx2.h \
    src/cpu/lanes_avx512.h src/cpu/lanes_baseline.h src/cpu/sum.h src/cpu/m2l.h
src_cpu_libcpu_la_CFLAGS = $(cpu_kernel_cflags) -DNBC_ISA=baseline

if X86_64
noinst_LTLIBRARIES += src/cpu/libavx2.la src/cpu/libavx512.la src/cpu/libzen.la
src_cpu_libavx2_la_SOURCES = $(cpu_kernel_sources)
src_cpu_libavx2_la_CFLAGS = $(cpu_kernel_cflags) -DNBC_ISA=avx2 -mavx2 -mfma
src_cpu_libavx512_la_SOURCES = $(cpu_kernel_sources)
src_cpu_libavx512_la_CFLAGS = $(cpu_kernel_cflags) -DNBC_ISA=avx512 -mavx512f -mfma
src_cpu_libzen_la_SOURCES = src/cpu/sum_single.c src/cpu/sum_double.c
src_cpu_libzen_la_CFLAGS = $(cpu_kernel_cflags) -DNBC_ISA=zen -DNBC_FAST_DIVIDER=1 -mavx512f -mfma
src_cpu_libcpu_la_LIBADD = src/cpu/libavx2.la src/cpu/libavx512.la src/cpu/libzen.la
endif
