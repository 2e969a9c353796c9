-- The workloads of shapes.rs, for LuaJIT.
local harness = dofile(arg[0]:match("^(.-)[^/\\]*$") .. "harness.lua")
local column, total, median_day = harness.column, harness.total, harness.median_day
local min, max, floor = math.min, math.max, math.floor
local workloads = {}

function workloads.scatter(rows)
  local guilds = rows / 20
  local fee, purse = column("double", guilds, function(i) return 0.001 + i % 7 * 0.001 end), column("double", guilds)
  local guild = column("int", rows, function(i) return i * 7919 % guilds end)
  local goods = column("double", rows, function(i) return i % 500 end)
  local time = median_day(function()
    for t = 0, rows - 1 do
      local g = guild[t]
      local due = goods[t] * fee[g]
      goods[t] = goods[t] + (1 - due)
      purse[g] = purse[g] + due
    end
  end)
  return time, total(rows, function(i) return goods[i] end), total(guilds, function(i) return purse[i] end)
end

function workloads.branch()
  local rows = 2000000
  local trade = column("uint8_t", rows, function(i) return floor(i * i / 7) % 5 end)
  local skill, output = column("int", rows, function(i) return i * 31 % 1000 end), column("int", rows)
  local time = median_day(function()
    for w = 0, rows - 1 do
      local kind = trade[w]
      if kind == 0 then output[w] = output[w] + floor(skill[w] / 3)
      elseif kind == 1 then output[w] = output[w] + skill[w] % 17 + 2
      elseif kind == 2 then output[w] = output[w] + (skill[w] + output[w]) % 10
      elseif kind == 3 then output[w] = output[w] - floor(skill[w] / 100)
      else output[w] = floor(output[w] / 2) + skill[w] end
    end
  end)
  return time, total(rows, function(i) return output[i] end)
end

function workloads.diffuse()
  local side, cells, roads = 500, 250000, 0
  local starts, neighbours = column("int", cells + 1), column("int", cells * 4)
  local function road(to) neighbours[roads], roads = to, roads + 1 end
  for cell = 0, cells - 1 do
    if cell >= side then road(cell - side) end
    if cell % side > 0 then road(cell - 1) end
    if cell % side < side - 1 then road(cell + 1) end
    if cell < cells - side then road(cell + side) end
    starts[cell + 1] = roads
  end
  local heat, spare = column("double", cells, function(i) return i * 37 % 1000 end), column("double", cells)
  local time = median_day(function()
    local old, new = heat, spare
    for cell = 0, cells - 1 do
      local around = 0
      for k = starts[cell], starts[cell + 1] - 1 do around = around + old[neighbours[k]] end
      new[cell] = 0.6 * old[cell] + 0.1 * around
    end
    heat, spare = new, old
  end)
  return time, total(cells, function(i) return heat[i] end)
end

function workloads.grid(rows)
  local width, rain = 500, column("double", rows, function(i) return i * 7919 % 13 * 0.1 end)
  local water, spare = column("double", rows, function(i) return i * 37 % 101 end), column("double", rows)
  local time = median_day(function()
    local old, new = water, spare
    for tile = 0, rows - 1 do
      local x, here = tile % width, old[tile]
      local west = x > 0 and old[tile - 1] or here
      local east = x < width - 1 and old[tile + 1] or here
      local north = tile >= width and old[tile - width] or here
      local south = tile < rows - width and old[tile + width] or here
      new[tile] = 0.58 * here + 0.1 * (west + east + north + south) + rain[tile]
    end
    water, spare = new, old
  end)
  return time, total(rows, function(i) return water[i] ^ 2 end)
end

function workloads.effects(rows)
  local treasury, wars = column("double", 100), column("int", 100)
  local realm = column("int", rows, function(i) return i % 100 end)
  local rival = column("int", rows, function(i) return i * 7919 % rows end)
  local gold = column("double", rows, function(i) return i % 300 end)
  local pride = column("int", rows, function(i) return i % 50 end)
  local time = median_day(function()
    for me = 0, rows - 1 do
      local stake, foe = min(gold[me], 20) * 0.5, rival[me]
      if pride[me] > pride[foe] then
        gold[foe] = gold[foe] + stake
        gold[me] = gold[me] - stake
        pride[me] = pride[me] - 3
      else
        local r = realm[me]
        treasury[r], wars[r] = treasury[r] + stake * 0.1, wars[r] + 1
        pride[me] = pride[me] + 2
      end
    end
  end)
  return time, total(100, function(i) return treasury[i] end), total(100, function(i) return wars[i] end)
end

function workloads.omens(rows)
  local stability = column("int", 250, function(i) return i % 7 - 3 end)
  local country = column("int", rows, function(i) return i * 13 % 250 end)
  local age = column("int", rows, function(i) return 10 + i * 7 % 71 end)
  local gold = column("double", rows, function(i) return i * 37 % 1000 end)
  local stress, struck = column("double", rows, function(i) return i * 53 % 101 end), column("int", rows)
  local random = math.random
  local time = median_day(function()
    for k = 0, 239 do
      local least_age, least_gold, kind, calm, bearable = 16 + k % 40, 10 * (k % 50), k % 3, k % 5 - 2, 30 + k % 41
      for c = 0, rows - 1 do
        if age[c] >= least_age and gold[c] > least_gold then
          local chance
          if kind == 0 then chance = 0.001 * (stability[country[c]] < calm and 3 or 1)
          elseif kind == 1 then chance = 0.002 * min(max(stress[c] / bearable, 0.5), 2)
          else chance = 1 / (900 + k - 5 * age[c]) end
          if random() < chance then struck[c] = struck[c] + 1 end
        end
      end
    end
  end)
  return time, total(rows, function(i) return struck[i] end)
end

harness.run(workloads)
