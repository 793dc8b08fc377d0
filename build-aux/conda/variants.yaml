# Each can be changed on the command line, as in --variant python=3.13.
python: ["3.12"]
# "off", or the compute capabilities to compile CUDA for, as "80 90".
cuda_arch: ["off"]
cuda_compiler: [cuda-nvcc]
cuda_compiler_version: ["13.0"]
c_compiler_version: ["14"]
cxx_compiler_version: ["14"]
fortran_compiler_version: ["14"]
# The oldest glibc that the package runs on.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
