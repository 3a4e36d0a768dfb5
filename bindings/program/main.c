/* The halfmoon program: starts LuaJIT and hands over to halfmoon.cli. It finds the library and the
 * scripts beside itself, in ../lib and ../share. */
#include <lauxlib.h>
#include <libgen.h>
#include <limits.h>
#include <locale.h>
#include <lualib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host.h"

static char prefix[PATH_MAX], library_folder[PATH_MAX + 32];

static int open_host(lua_State *lua) {
  const luaL_Reg terminal[] = {{"read_line", hm_host_read_line},
                               {"history", hm_host_history},
                               {"hold_interrupts", hm_host_hold_interrupts},
                               {0}};
  lua_newtable(lua);
  luaL_setfuncs(lua, terminal, 0);
  luaL_setfuncs(lua, hm_host_system, 0);
  lua_pushfstring(lua, "%s/lib/libhalfmoon.so", prefix);
  lua_setfield(lua, -2, "engine");
  lua_pushstring(lua, library_folder);
  lua_setfield(lua, -2, "library");
  hm_host_catch_interrupts(lua, library_folder);
  lua_setfield(lua, -2, "interrupt_flag");
  return 1;
}

/* LuaJIT before April 2022, as in Debian 12, sometimes compiles a loop over its own next() to code
 * that crashes (LuaJIT issue 829). It does not compile this one. */
static int plain_next(lua_State *lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  lua_settop(lua, 2);
  if (lua_next(lua, 1)) return 2;
  lua_pushnil(lua);
  return 1;
}

static int plain_pairs(lua_State *lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_pushvalue(lua, 1);
  lua_pushnil(lua);
  return 3;
}

static void replace_next(lua_State *lua) {
  lua_pushcfunction(lua, plain_next);
  lua_pushvalue(lua, -1);
  lua_setglobal(lua, "next");
  lua_pushcclosure(lua, plain_pairs, 1);
  lua_setglobal(lua, "pairs");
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
  signal(SIGXFSZ, SIG_IGN); /* a file that may not grow is then an error, like a full disk */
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
  replace_next(lua);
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
