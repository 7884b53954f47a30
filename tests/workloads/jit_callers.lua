-- Spins for the CPU seconds given in each kind of trace: plain, calling C with registers spilled,
-- collecting garbage, and in a coroutine.
local function plain(rounds)
  local sum = 0
  for i = 1, rounds do sum = (sum * 31 + i) % 1000003 end
  return sum
end

local function spilling(rounds)
  local a, b, c, d, e, f, g, h = 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5
  for i = 1, rounds / 10 do
    a, b, c, d, e, f, g, h = b + math.sin(i), c + a, d - b, e + c, f - d, g + e, h - f, a % 7
  end
  return a + h
end

local kept
local function allocating(rounds)
  for i = 1, rounds / 10 do kept = { i } end
end

local function in_coroutine(rounds) coroutine.wrap(plain)(rounds) end

for _, phase in ipairs({ plain, spilling, allocating, in_coroutine }) do
  local stop = os.clock() + tonumber(arg[1])
  while os.clock() < stop do phase(1e6) end
end
