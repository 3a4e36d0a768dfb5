/* Ctrl-C. The handler sets a flag that the bindings poll between ops, and a hook that stops the
 * user's own Lua. A loop that LuaJIT has compiled sees neither, so a second Ctrl-C ends the
 * process. While interrupts are held, the first one is only noted. */
#include <lauxlib.h>
#include <signal.h>
#include <string.h>

#include "host.h"

static volatile sig_atomic_t pending, holding, held;
static lua_State *state;
static const char *library;

int hm_host_take_interrupt(void) {
  int was_pending = pending;
  pending = 0;
  return was_pending;
}

/* The library's own code is left to reach a point where it polls. */
static void stop_user_code(lua_State *lua, lua_Debug *frame) {
  if (pending && lua_getinfo(lua, "S", frame) &&
      strncmp(frame->source + 1, library, strlen(library)) == 0)
    return;
  lua_sethook(lua, NULL, 0, 0);
  if (!hm_host_take_interrupt()) return;
  lua_pushliteral(lua, "interrupted");
  lua_error(lua);
}

/* LuaJIT allows lua_sethook() in a signal handler. */
static void on_interrupt(int number) {
  if (holding && !held) {
    held = 1;
    return;
  }
  if (pending) {
    signal(number, SIG_DFL);
    raise(number);
  }
  pending = 1;
  lua_sethook(state, stop_user_code, LUA_MASKCOUNT, 100);
}

int hm_host_hold_interrupts(lua_State *lua) {
  holding = lua_toboolean(lua, 1);
  int was_held = held;
  if (was_held) held = 0;
  lua_pushboolean(lua, was_held);
  return 1;
}

void hm_host_catch_interrupts(lua_State *lua, const char *library_folder) {
  state = lua;
  library = library_folder;
  sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
  lua_pushlightuserdata(lua, (void *)&pending);
}
