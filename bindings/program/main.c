/* The halfmoon program: starts LuaJIT and hands over to halfmoon.cli. It finds the library and the
 * scripts beside itself, in ../lib and ../share. */
#include <lauxlib.h>
#include <libgen.h>
#include <limits.h>
#include <locale.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host.h"

static char prefix[PATH_MAX], library_folder[PATH_MAX + 32];

static int open_host(lua_State *lua) {
  const luaL_Reg line[] = {{"read_line", hm_host_read_line}, {"history", hm_host_history}, {0}};
  lua_newtable(lua);
  luaL_setfuncs(lua, line, 0);
  luaL_setfuncs(lua, hm_host_system, 0);
  lua_pushfstring(lua, "%s/lib/libhalfmoon.so", prefix);
  lua_setfield(lua, -2, "engine");
  lua_pushstring(lua, library_folder);
  lua_setfield(lua, -2, "library");
  hm_host_catch_interrupts(lua, library_folder);
  lua_setfield(lua, -2, "interrupt_flag");
  return 1;
}

static const char START[] =
    "local prefix, open_host = ...\n"
    "package.preload['halfmoon.host'] = open_host\n"
    "package.path = prefix .. '/share/?.lua;' .. prefix .. '/share/?/init.lua;' .. package.path\n"
    "return require('halfmoon.cli')({ select(3, ...) })";

int main(int argc, char **argv) {
  /* libgomp reads this when the engine loads it. Its default, a long spin, makes a small product
   * many times slower when another program wants the core. */
  if (!getenv("OMP_WAIT_POLICY")) setenv("GOMP_SPINCOUNT", "4000", 0);
  setlocale(LC_CTYPE, isatty(STDIN_FILENO) ? "" : "C"); /* for libedit */

  char program[PATH_MAX];
  lua_State *lua = luaL_newstate();
  if (!lua || !realpath("/proc/self/exe", program) || !lua_checkstack(lua, argc + 2)) {
    perror("halfmoon");
    return 1;
  }
  snprintf(prefix, sizeof prefix, "%s", dirname(dirname(program)));
  snprintf(library_folder, sizeof library_folder, "%s/share/halfmoon/", prefix);
  luaL_openlibs(lua);
  luaL_loadbuffer(lua, START, strlen(START), "=[halfmoon]");
  lua_pushstring(lua, prefix);
  lua_pushcfunction(lua, open_host);
  for (int i = 1; i < argc; i++) lua_pushstring(lua, argv[i]);

  int status = 1;
  if (lua_pcall(lua, argc + 1, 1, 0) == 0) status = (int)lua_tointeger(lua, -1);
  else fprintf(stderr, "halfmoon: %s\n", lua_tostring(lua, -1));
  lua_close(lua);
  return status;
}
