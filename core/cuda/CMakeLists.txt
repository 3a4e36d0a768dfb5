# The CUDA backend: a module that the engine opens when a GPU is asked for.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
if(NOT CUDNN_LIBRARY)
  message(WARNING "There is nvcc but no cuDNN, so this build has no CUDA backend.")
  return()
endif()
set(CMAKE_CUDA_FLAGS_RELEASE -O2)

file(GLOB cuda_sources CONFIGURE_DEPENDS *.cu */*.cu)
add_library(cuda_backend MODULE ${cuda_sources})
set_target_properties(cuda_backend PROPERTIES OUTPUT_NAME halfmoon-cuda CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden)
target_include_directories(cuda_backend PRIVATE ..)
target_include_directories(cuda_backend SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
# The options above this folder are gcc's.
set_property(TARGET cuda_backend PROPERTY COMPILE_OPTIONS --extended-lambda
  "-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers" $<$<BOOL:${HALFMOON_WERROR}>:-Werror=all-warnings>)
target_link_options(cuda_backend PRIVATE LINKER:--no-undefined)
target_link_libraries(cuda_backend PRIVATE engine CUDA::cublas CUDA::cublasLt ${CUDNN_LIBRARY})
