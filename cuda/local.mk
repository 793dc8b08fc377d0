cuda_sources = cuda/backend.cu cuda/single.cu cuda/double.cu cuda/sort.cu \
    cuda/tensor/single.cu cuda/tensor/double.cu
tensor_headers = \
    cuda/tensor/doubles.cuh cuda/tensor/gradient.cuh cuda/tensor/halves.cuh \
    cuda/tensor/launches.cuh cuda/tensor/prepare.cuh cuda/tensor/sum.cuh cuda/tensor/tile.cuh \
    cuda/tensor/m2l_doubles.cuh cuda/tensor/m2l_halves.cuh cuda/tensor/trial.cuh cuda/tensor/warp.cuh
cuda_headers = cuda/dialect.cuh cuda/kernel_table.cuh cuda/kernels.cuh cuda/p2m.cuh $(tensor_headers)
EXTRA_DIST += $(cuda_sources) $(cuda_headers) build-aux/nvcc-wrapper

if HAVE_CUDA
cuda_objects = $(cuda_sources:.cu=.lo)
libnbody_curl_la_LIBADD += $(cuda_objects) $(CUDA_LIBS)
libnbody_curl_la_DEPENDENCIES += $(cuda_objects)
CLEANFILES += $(cuda_objects) $(cuda_sources:.cu=.$(OBJEXT)) cuda/.libs/* cuda/tensor/.libs/*

# Automake does not follow what .cu files include.
$(cuda_objects): cuda/kernel_table.cuh src/runtime/backend.h src/runtime/error.h \
    src/kernels/check_jobs.h src/kernels/fmm_jobs.h src/kernels/tree_jobs.h src/kernels/item_list.h src/kernels/jobs.h \
    src/physics/variant.h
cuda/single.lo cuda/double.lo: cuda/dialect.cuh cuda/kernels.cuh cuda/p2m.cuh $(kernel_text)
cuda/tensor/single.lo cuda/tensor/double.lo: cuda/dialect.cuh $(tensor_headers) $(kernel_text)

SUFFIXES = .cu
.cu.lo:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(LIBTOOL) $(AM_V_lt) --tag=CC --mode=compile \
	    $(SHELL) $(srcdir)/build-aux/nvcc-wrapper $(NVCC) -std=c++17 --compiler-options=-fvisibility=hidden \
	    -I$(srcdir)/src/include -I$(srcdir)/src $(NBC_NVCCFLAGS) $(NVCCFLAGS) -c $< -o $@
endif
