-- What the plain LuaJIT peers share. They keep their tables as FFI columns, LuaJIT's fastest layout.
-- Usage:  luajit PEER.lua WORKLOAD DAYS [ROWS]   (ROWS is the script's constant of that name, where it has one)
-- Prints: WORKLOAD median_ms_per_day TOTAL...
local ffi = require "ffi"
local harness = {}

function harness.column(kind, rows, cell)
  local cells = ffi.new(kind .. "[?]", rows)
  for i = 0, rows - 1 do cells[i] = cell and cell(i) or 0 end
  return cells
end

function harness.total(rows, cell)
  local sum = 0
  for i = 0, rows - 1 do sum = sum + cell(i) end
  return sum
end

-- The rows that link to owner o are members[starts[o]] to members[starts[o + 1] - 1]. A link below 0 is empty.
function harness.collections(owners, rows, link)
  local starts, members = harness.column("int", owners + 1), harness.column("int", rows)
  for row = 0, rows - 1 do
    if link[row] >= 0 then starts[link[row]] = starts[link[row]] + 1 end
  end
  for owner = 1, owners do starts[owner] = starts[owner] + starts[owner - 1] end
  for row = rows - 1, 0, -1 do
    local owner = link[row]
    if owner >= 0 then
      starts[owner] = starts[owner] - 1
      members[starts[owner]] = row
    end
  end
  return starts, members
end

-- Days are counted from 1.
function harness.median_day(play)
  local times = {}
  for day = 1, tonumber(arg[2]) do
    local start = os.clock()
    play(day)
    times[day] = (os.clock() - start) * 1e3
  end
  table.sort(times)
  return times[math.floor(#times / 2) + 1]
end

function harness.run(workloads)
  local line = arg[1]
  for _, number in ipairs({ assert(workloads[arg[1]], "no such workload")(tonumber(arg[3])) }) do
    line = line .. (" %.15g"):format(number)
  end
  print(line)
end

return harness
