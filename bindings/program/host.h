/* What the program gives Lua, as require("halfmoon.host"). */
#pragma once
#include <lauxlib.h>

extern const luaL_Reg hm_host_system[];

/* read_line(prompt, complete) and history(path), for the REPL. */
int hm_host_read_line(lua_State *lua);
int hm_host_history(lua_State *lua);

/* Turns Ctrl-C into a Lua error. Pushes the address of the flag that the bindings poll. */
void hm_host_catch_interrupts(lua_State *lua, const char *library_folder);
/* hold_interrupts(on): returns whether Ctrl-C was pressed while they were held. */
int hm_host_hold_interrupts(lua_State *lua);
/* Whether Ctrl-C was pressed since the last call. */
int hm_host_take_interrupt(void);
