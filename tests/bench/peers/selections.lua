-- The workloads of selections.rs, for LuaJIT.
local harness = dofile(arg[0]:match("^(.-)[^/\\]*$") .. "harness.lua")
local column, total, median_day = harness.column, harness.total, harness.median_day
local min, max, floor = math.min, math.max, math.floor
local workloads = {}

function workloads.trade(rows)
  local towns, regions = rows / 20, rows / 200
  local tariff = column("double", regions, function(i) return i % 5 * 0.02 end)
  local region = column("int", towns, function(i) return i % regions end)
  local starts, members = harness.collections(regions, towns, region)
  local toll, sellers = column("double", towns, function(i) return i * 37 % 41 end), column("int", towns)
  local price = column("double", towns, function(i) return 2 + i * 13 % 17 * 0.1 end)
  local home = column("int", rows, function(i) return i * 7919 % towns end)
  local cargo, gold = column("double", rows, function(i) return 10 + i % 91 end), column("double", rows)
  local time = median_day(function()
    for m = 0, rows - 1 do
      local r, best, top = region[home[m]], -1, -math.huge
      for k = starts[r], starts[r + 1] - 1 do
        local t = members[k]
        local profit = price[t] * cargo[m] - toll[t]
        if profit > top then best, top = t, profit end
      end
      if best >= 0 then
        gold[m] = gold[m] + (price[best] * cargo[m] * (1 - tariff[r]) - toll[best])
        sellers[best] = sellers[best] + 1
      end
    end
    for t = 0, towns - 1 do
      price[t] = min(max(price[t] + (0.02 - sellers[t] * 0.001), 0.5), 10)
      sellers[t] = 0
    end
  end)
  return time, total(rows, function(i) return gold[i] end), total(towns, function(i) return price[i] ^ 2 end)
end

function workloads.lieges(rows)
  local kings = rows / 200
  local liege = column("int", rows, function(i) return i < kings and -1 or floor((i - kings) / 4) end)
  local starts, vassals = harness.collections(rows, rows, liege)
  local harshness = column("int", rows, function(i) return i * 7919 % 7 end)
  local anger, guards = column("int", rows, function(i) return i * 31 % 100 end), column("int", rows)
  local time = median_day(function()
    for lord = 0, rows - 1 do
      for k = starts[lord], starts[lord + 1] - 1 do
        if anger[vassals[k]] > 85 then
          guards[lord] = guards[lord] + 1
          break
        end
      end
    end
    for lord = 0, rows - 1 do
      local felt, above = anger[lord], liege[lord]
      while above >= 0 do felt, above = felt + harshness[above], liege[above] end
      anger[lord] = felt >= 100 and 0 or felt
    end
  end)
  return time, total(rows, function(i) return anger[i] end), total(rows, function(i) return guards[i] end)
end

-- Sorts by insertion, since `table.sort` is neither stable nor compiled.
function workloads.council(rows)
  local realms = rows / 20
  local starts, nobles = harness.collections(realms, rows, column("int", rows, function(i) return i % realms end))
  local age = column("int", rows, function(i) return 10 + i * 7 % 61 end)
  local skill = column("int", rows, function(i) return i * 7919 % 101 end)
  local fatigue, gold, adults = column("int", rows), column("int", realms), column("int", rows)
  local time = median_day(function()
    for realm = 0, realms - 1 do
      local count = 0
      for k = starts[realm], starts[realm + 1] - 1 do
        local n = nobles[k]
        if age[n] >= 16 then
          local score, place = skill[n] - fatigue[n], count
          while place > 0 and skill[adults[place - 1]] - fatigue[adults[place - 1]] < score do
            adults[place], place = adults[place - 1], place - 1
          end
          adults[place], count = n, count + 1
        end
      end
      for k = 0, min(count, 3) - 1 do
        local n = adults[k]
        gold[realm], fatigue[n] = gold[realm] + skill[n], fatigue[n] + 4
      end
    end
  end)
  return time, total(realms, function(i) return gold[i] end), total(rows, function(i) return fatigue[i] ^ 2 end)
end

harness.run(workloads)
