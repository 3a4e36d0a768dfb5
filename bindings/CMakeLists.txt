pkg_check_modules(program_libraries REQUIRED IMPORTED_TARGET luajit libedit)

add_executable(halfmoon program/main.c program/line.c program/interrupt.c program/system.c)
target_link_libraries(halfmoon PRIVATE PkgConfig::program_libraries)
add_dependencies(halfmoon engine ffi_declarations)

# share/halfmoon is the Lua package. Its entries link to the sources, so edits need no rebuild.
set(package ${CMAKE_BINARY_DIR}/share/halfmoon)
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scripts/*)
foreach(entry ${entries} ${PROJECT_SOURCE_DIR}/datasets ${PROJECT_SOURCE_DIR}/docs
              ${CMAKE_CURRENT_SOURCE_DIR}/engine)
  get_filename_component(name ${entry} NAME)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()

set(header ${PROJECT_SOURCE_DIR}/core/include/halfmoon.h)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/include/*.h)
add_custom_command(
  OUTPUT ${package}/halfmoon.ffi
  COMMAND ${CMAKE_C_COMPILER} -E -P -DHM_FFI ${header} -o ${package}/halfmoon.ffi
  DEPENDS ${headers})
add_custom_target(ffi_declarations DEPENDS ${package}/halfmoon.ffi)
