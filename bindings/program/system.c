/* Folders, locks and worker processes, which Lua's own library lacks. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

static int failure(lua_State *lua, int error) {
  lua_pushboolean(lua, 0);
  lua_pushstring(lua, strerror(error));
  return 2;
}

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

static int make_folder(lua_State *lua) {
  if (mkdir(luaL_checkstring(lua, 1), 0777) != 0) return failure(lua, errno);
  lua_pushboolean(lua, 1);
  return 1;
}

/* Locks a folder until unlock() or the end of the process. Returns false if it is locked already.
 * Where the file system has no locks, it succeeds. */
static int lock(lua_State *lua) {
  int descriptor = open(luaL_checkstring(lua, 1), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor);
    return failure(lua, EWOULDBLOCK);
  }
  lua_pushinteger(lua, descriptor);
  return 1;
}

static int unlock(lua_State *lua) {
  close((int)luaL_checkinteger(lua, 1));
  return 0;
}

/* Starts this program again with up to 15 arguments, and returns the process's number. It has a
 * process group of its own, so Ctrl-C reaches its parent alone. */
static int spawn(lua_State *lua) {
  char *words[17] = {"halfmoon"};
  for (int i = 1; i <= lua_gettop(lua) && i < 16; i++) words[i] = (char *)luaL_checkstring(lua, i);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child;
  int error = posix_spawn(&child, "/proc/self/exe", NULL, &attributes, words, environ);
  posix_spawnattr_destroy(&attributes);
  if (error) return failure(lua, error);
  lua_pushinteger(lua, child);
  return 1;
}

/* Whether a spawned process has ended. With a second argument of true, it is ended first. */
static int reap(lua_State *lua) {
  pid_t child = (pid_t)luaL_checkinteger(lua, 1);
  int stop = lua_toboolean(lua, 2);
  if (stop) kill(child, SIGKILL);
  lua_pushboolean(lua, waitpid(child, NULL, stop ? 0 : WNOHANG) != 0);
  return 1;
}

static int end_with_parent(lua_State *lua) {
  (void)lua;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  return 0;
}

static int sleep_for(lua_State *lua) {
  usleep((useconds_t)(1e6 * luaL_checknumber(lua, 1)));
  return 0;
}

const luaL_Reg hm_host_system[] = {
    {"is_terminal", is_terminal},
    {"inspect", inspect},
    {"list_folder", list_folder},
    {"make_folder", make_folder},
    {"lock", lock},
    {"unlock", unlock},
    {"spawn", spawn},
    {"reap", reap},
    {"end_with_parent", end_with_parent},
    {"sleep", sleep_for},
    {0},
};
