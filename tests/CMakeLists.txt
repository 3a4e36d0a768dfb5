# The tests of the C API. The Lua specs run through run.lua.
pkg_check_modules(test_libraries REQUIRED IMPORTED_TARGET cmocka jansson)

foreach(name mixture memory)
  add_executable(${name}_test core/${name}_test.c)
  target_link_libraries(${name}_test PRIVATE engine PkgConfig::test_libraries m)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
