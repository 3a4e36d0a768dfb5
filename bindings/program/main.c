/* The halfmoon program: starts LuaJIT and hands over to halfmoon.cli. It finds the library and the
 * scripts beside itself, in ../lib and ../share. */
#include <dirent.h>
#include <lauxlib.h>
#include <libgen.h>
#include <limits.h>
#include <locale.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

static char prefix[PATH_MAX], library_folder[PATH_MAX + 32];

static int is_terminal(lua_State *lua) {
  lua_pushboolean(lua, isatty((int)luaL_checkinteger(lua, 1)));
  return 1;
}

/* Returns "folder", "file" or nil, and the path with its links resolved. */
static int inspect(lua_State *lua) {
  char resolved[PATH_MAX];
  struct stat status;
  const char *path = luaL_checkstring(lua, 1);
  if (stat(path, &status) != 0) return 0;
  lua_pushstring(lua, S_ISDIR(status.st_mode) ? "folder" : "file");
  lua_pushstring(lua, realpath(path, resolved) ? resolved : path);
  return 2;
}

/* The names in a folder, sorted, without hidden ones. */
static int list_folder(lua_State *lua) {
  struct dirent **entries;
  int count = scandir(luaL_checkstring(lua, 1), &entries, NULL, alphasort), listed = 0;
  lua_newtable(lua);
  for (int i = 0; i < count; i++) {
    if (entries[i]->d_name[0] != '.') {
      lua_pushstring(lua, entries[i]->d_name);
      lua_rawseti(lua, -2, ++listed);
    }
    free(entries[i]);
  }
  if (count >= 0) free(entries);
  return 1;
}

static int open_host(lua_State *lua) {
  const luaL_Reg functions[] = {{"read_line", hm_host_read_line}, {"history", hm_host_history},
                                {"is_terminal", is_terminal},     {"inspect", inspect},
                                {"list_folder", list_folder},     {NULL, NULL}};
  lua_newtable(lua);
  luaL_setfuncs(lua, functions, 0);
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
