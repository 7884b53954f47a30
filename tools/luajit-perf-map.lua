-- Makes LuaJIT list its traces in /tmp/perf-PID.map, where profilers look for names.
--   LUA_INIT=@/path/to/luajit-perf-map.lua luajit app.lua
-- LUA_INIT reaches every Lua interpreter, so this does nothing in any other.
if not jit then
  return
end

local ffi = require("ffi")
local util = require("jit.util")

-- Under a name of our own, since the program may declare getpid too.
ffi.cdef([[int perf_map_getpid(void) asm("getpid");]])

local entries = {} -- By trace number. A forked child inherits the code, and needs its own map.
local file, file_pid, name

local function open_map(pid)
  local path = string.format("/tmp/perf-%d.map", pid)

  if file then
    file:close()
  end
  -- "x" refuses a link that someone else has put there.
  os.remove(path)
  file, file_pid = io.open(path, "wxe"), pid
  return file
end

local function add_entry(trace)
  local code, address = util.tracemc(trace)
  local pid = ffi.C.perf_map_getpid()
  local text = string.format("%x %x %s\n", address, #code, name)

  entries[trace] = text
  if pid ~= file_pid and open_map(pid) then
    local all = {}

    for _, entry in pairs(entries) do
      all[#all + 1] = entry
    end
    text = table.concat(all)
  end
  if file then
    file:write(text)
    file:flush()
  end
end

-- A trace's number is left out of its name, which then holds from one run to the next.
jit.attach(function(event, trace, func, pc, parent)
  if event == "start" then
    local place = (util.funcinfo(func, pc).loc or "[builtin]"):gsub("%c", " ")

    name = place .. (parent and " [side trace]" or " [trace]")
  elseif event == "stop" and name then
    add_entry(trace)
  elseif event == "flush" then
    entries = {}
  end
end, "trace")
