-- The workloads of systems.rs, for LuaJIT. What grows and shrinks is a Lua table.
local harness = dofile(arg[0]:match("^(.-)[^/\\]*$") .. "harness.lua")
local column, total, median_day = harness.column, harness.total, harness.median_day
local min, max, floor = math.min, math.max, math.floor
local workloads = {}

function workloads.market(rows)
  local markets, stocks = rows / 400, rows / 400 * 24
  local need = column("double", 24, function(i) return (1 + i % 5) * 0.01 end)
  local wage = column("double", markets, function(i) return 0.6 + i % 9 * 0.05 end)
  local good = column("int", stocks, function(i) return i % 24 end)
  local supply = column("double", stocks, function(i) return 4000 + i * 37 % 3000 end)
  local price, demand = column("double", stocks, function() return 1 end), column("double", stocks)
  local market = column("int", rows, function(i) return floor(i / 400) end)
  local people = column("int", rows, function(i) return 100 + i * 7919 % 901 end)
  local money = column("double", rows, function(i) return i % 700 end)
  local time = median_day(function()
    for p = 0, rows - 1 do
      local first, heads, cost = market[p] * 24, people[p], 0
      for s = first, first + 23 do cost = cost + price[s] * need[good[s]] end
      cost = cost * heads
      local share = min(1, money[p] / cost)
      money[p] = money[p] + (heads * wage[market[p]] - cost * share)
      for s = first, first + 23 do demand[s] = demand[s] + heads * share * need[good[s]] end
    end
    for s = 0, stocks - 1 do
      price[s] = min(max(price[s] * min(max(demand[s] / supply[s], 0.98), 1.02), 0.1), 50)
      demand[s] = 0
    end
  end)
  return time, total(rows, function(i) return money[i] end), total(stocks, function(i) return price[i] end)
end

function workloads.flags(rows)
  local health = column("double", rows, function(i) return 50 + i % 50 end)
  local ill_until, immune_until, bouts = column("int", rows), column("int", rows), column("int", rows)
  local time = median_day(function(day)
    for p = 0, rows - 1 do
      if ill_until[p] > day then
        health[p] = max(health[p] - 0.5, 0)
      else
        health[p] = min(health[p] + 0.05, 100)
        if immune_until[p] <= day and (p * 31 + day * 7) % 53 == 0 then
          ill_until[p], immune_until[p], bouts[p] = day + 10, day + 30, bouts[p] + 1
        end
      end
    end
  end)
  return time, total(rows, function(i) return health[i] end), total(rows, function(i) return bouts[i] end)
end

function workloads.court(rows)
  local realms = rows / 20
  local realm = column("int", rows, function(i) return i % realms end)
  local skill = column("int", rows, function(i) return i * 7919 % 101 end)
  local gold = column("double", rows, function(i) return i % 300 end)
  local nobles, opinion, rivals, strife = {}, {}, {}, column("int", realms)
  for n = 0, rows - 1 do
    nobles[realm[n]], opinion[n], rivals[n] = nobles[realm[n]] or {}, {}, {}
    table.insert(nobles[realm[n]], n)
  end
  local time = median_day(function()
    for me = 0, rows - 1 do
      local foe, top, felt, hated, peers = nil, -math.huge, opinion[me], rivals[me], nobles[realm[me]]
      for k = 1, #peers do
        local n = peers[k]
        if n ~= me and not hated[n] and skill[n] + (felt[n] or 0) > top then foe, top = n, skill[n] + (felt[n] or 0) end
      end
      if foe then
        felt[foe] = (felt[foe] or 0) - 7
        if gold[foe] > gold[me] then gold[foe], gold[me] = gold[foe] - 1, gold[me] + 1 end
        if felt[foe] < -40 then hated[foe], strife[realm[me]] = true, strife[realm[me]] + 1 end
      else
        opinion[me], rivals[me] = {}, {}
      end
    end
  end)
  return time, total(rows, function(i) return gold[i] ^ 2 end), total(realms, function(i) return strife[i] end)
end

-- Takes a value out of an array whose order does not matter.
local function take_out(array, value)
  local last = #array
  for k = 1, last do
    if array[k] == value then
      array[k] = array[last]
      array[last] = nil
      return
    end
  end
end

-- The seats that the dead leave are free from the next day, so the columns have room for a day's dead more.
function workloads.churn(rows)
  local camps, seats, room = rows / 100, rows, rows + rows / 50
  local camp = column("int", room, function(i) return i * 2477 % camps end)
  local days_left = column("uint8_t", room, function(i) return i < rows and 1 + i * 13 % 50 or 0 end)
  local men, mustered = column("int", room, function(i) return 10 + i % 90 end), column("int", camps)
  local bands, free = {}, {}
  for c = 0, camps - 1 do bands[c] = {} end
  for b = 0, rows - 1 do table.insert(bands[camp[b]], b) end
  local time = median_day(function()
    local dead = {}
    for b = 0, seats - 1 do
      if days_left[b] > 0 then
        days_left[b] = days_left[b] - 1
        if days_left[b] == 0 then dead[#dead + 1] = b end
      end
    end
    for c = 0, camps - 1 do
      local list, sum = bands[c], 0
      for k = 1, #list do sum = sum + men[list[k]] end
      mustered[c] = sum
    end
    for k = 1, #dead do
      local old, seat = dead[k], free[k]
      if not seat then seat, seats = seats, seats + 1 end
      camp[seat], days_left[seat], men[seat] = (camp[old] * 7 + men[old]) % camps, 50, men[old]
      table.insert(bands[camp[seat]], seat)
      take_out(bands[camp[old]], old)
    end
    free = dead
  end)
  return time, total(camps, function(i) return mustered[i] ^ 2 end), total(seats, function(i) return days_left[i] end)
end

function workloads.opinions(rows)
  local charm, mood = column("int", rows, function(i) return i * 7919 % 41 - 20 end), column("int", rows)
  local opinion = {}
  for me = 0, rows - 1 do
    opinion[me] = {}
    for k = 1, 8 do
      local felt = (me * 13 + k * 29) % 201 - 100
      if felt ~= 0 then opinion[me][(me + k * k * 7) % rows] = felt end
    end
  end
  local time = median_day(function()
    for me = 0, rows - 1 do
      local mine, sum = opinion[me], 0
      for other, felt in pairs(mine) do
        sum = sum + felt
        felt = felt + max(-1, min(charm[other] - felt, 1))
        mine[other] = felt ~= 0 and felt or nil
      end
      mood[me] = mood[me] + sum
    end
  end)
  local function held(me)
    local count = 0
    for _ in pairs(opinion[me]) do count = count + 1 end
    return count
  end
  return time, total(rows, function(i) return mood[i] ^ 2 end), total(rows, held)
end

local function holds(array, value)
  for k = 1, #array do
    if array[k] == value then return true end
  end
  return false
end

-- A tenth of the clans make a pact a day, and none lasts over eleven days, which bounds the columns.
function workloads.pacts(rows)
  local warriors, renown = column("int", rows, function(i) return 10 + i * 7919 % 90 end), column("int", rows)
  local from, to, days_left = column("int", rows * 2), column("int", rows * 2), column("int", rows * 2)
  local allies, pacts = {}, 0
  for clan = 0, rows - 1 do allies[clan] = {} end
  local time = median_day(function(day)
    for clan = 0, rows - 1 do
      local list, sum = allies[clan], 0
      for k = 1, #list do sum = sum + warriors[list[k]] end
      renown[clan] = renown[clan] + sum
    end
    local made, kept = pacts, 0
    for p = 0, made - 1 do days_left[p] = days_left[p] - 1 end
    for clan = 0, rows - 1 do
      if (clan + day) % 10 == 0 then
        local other = (clan * 31 + day * 977) % rows
        if other ~= clan and not holds(allies[clan], other) then
          table.insert(allies[clan], other)
          table.insert(allies[other], clan)
          from[made], to[made], days_left[made], made = clan, other, 10, made + 1
        end
      end
    end
    for p = 0, made - 1 do
      if days_left[p] == 0 then
        take_out(allies[from[p]], to[p])
        take_out(allies[to[p]], from[p])
      else
        from[kept], to[kept], days_left[kept], kept = from[p], to[p], days_left[p], kept + 1
      end
    end
    pacts = kept
  end)
  return time, total(rows, function(i) return renown[i] ^ 2 end), pacts
end

harness.run(workloads)
