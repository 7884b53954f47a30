-- Spins in Lua for the CPU seconds given.
local function hot_loop(rounds)
  local sum = 0
  for i = 1, rounds do sum = (sum * 31 + i) % 1000003 end
  return sum
end

print(io.open("/proc/self/stat"):read("*n"))
local stop = os.clock() + tonumber(arg[1])
while os.clock() < stop do hot_loop(1e6) end
