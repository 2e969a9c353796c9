-- What `effects.fief` does, with an object for each entity. Usage: lua5.4 effects.lua DAYS
local days, min, realms, nobles = tonumber(arg[1]), math.min, {}, {}
for seat = 0, 99 do realms[seat + 1] = { gold = 0.0, wars = 0 } end
for seat = 0, 19999 do
  nobles[seat + 1] = { realm = realms[seat % 100 + 1], gold = seat % 300 + 0.0, pride = seat % 50 }
end
for seat = 0, 19999 do nobles[seat + 1].rival = nobles[seat * 7919 % 20000 + 1] end

local function feud(noble)
  local stake = min(noble.gold, 20) * 0.5
  if noble.pride > noble.rival.pride then
    noble.rival.gold = noble.rival.gold + stake
    noble.gold = noble.gold - stake
    noble.pride = noble.pride - 3
  else
    noble.realm.gold = noble.realm.gold + stake * 0.1
    noble.realm.wars = noble.realm.wars + 1
    noble.pride = noble.pride + 2
  end
end

local times, gold, wars = {}, 0, 0
for day = 1, days do
  local start = os.clock()
  for seat = 1, #nobles do feud(nobles[seat]) end
  times[day] = (os.clock() - start) * 1e3
end
table.sort(times)
for _, realm in ipairs(realms) do gold, wars = gold + realm.gold, wars + realm.wars end
print(string.format("effects %.4f %.6f %d", times[days // 2 + 1], gold, wars))
