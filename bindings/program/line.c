/* Line editing, history and completion, by libedit. */
#include <editline/readline.h>
#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

enum { COMPLETE = 2, CANDIDATES = 3, HISTORY_LINES = 1000 }; /* the first two are stack slots */

static lua_State *state;
static char *history_path;

/* Lua is called in protected mode, so no error unwinds through libedit. */
static char *next_candidate(const char *word, int index) {
  if (index == 0) {
    lua_settop(state, COMPLETE);
    lua_pushvalue(state, COMPLETE);
    lua_pushstring(state, word);
    lua_pcall(state, 1, 1, 0);
  }
  if (!lua_istable(state, CANDIDATES)) return NULL;
  lua_rawgeti(state, CANDIDATES, index + 1);
  char *candidate = lua_isstring(state, -1) ? strdup(lua_tostring(state, -1)) : NULL;
  lua_pop(state, 1);
  return candidate;
}

static char **complete(const char *word, int start, int end) {
  (void)start;
  (void)end;
  rl_attempted_completion_over = 1;
  rl_completion_append_character = '\0';
  return rl_completion_matches(word, next_candidate);
}

/* Returns the line, false after Ctrl-C, or nil at the end of input. */
int hm_host_read_line(lua_State *lua) {
  static char word_breaks[] = " \t\n\"'`=<>~+-*/%^#,;(){}[]";
  state = lua;
  rl_attempted_completion_function = complete;
  rl_basic_word_break_characters = rl_completer_word_break_characters = word_breaks;
  hm_host_take_interrupt(); /* one that came too late to stop the last entry */
  char *line = readline(luaL_checkstring(lua, 1));
  if (line && *line) {
    add_history(line);
    if (history_path) write_history(history_path);
  }
  if (hm_host_take_interrupt() && !line) lua_pushboolean(lua, 0);
  else lua_pushstring(lua, line);
  free(line);
  return 1;
}

int hm_host_history(lua_State *lua) {
  const char *path = luaL_checkstring(lua, 1);
  free(history_path);
  history_path = strdup(path);
  stifle_history(HISTORY_LINES);
  read_history(path);
  return 0;
}
