# Source: { $name } has a fever
fever-title = У { $name-genitive } жар

# Source: { $name } takes to bed with a fever.
fever-log-5f93b6 = { $name } { $sex ->
    [female] слегла
   *[male] слёг
  } с жаром.

# Source: { $giver } sends bread to { $name }
charity-title = Хлеб из { $giver-genitive } для { $name-genitive }

# Source: A basket of bread goes from { $giver } to { $name }.
charity-log-dbe68a = Из { $giver-genitive } несут корзину хлеба для { $name-genitive }.

# Source: { $name } dies
death-title = { $name } умирает

# Source: { $name } of { $home } is buried.
death-log-069a77 = { $name } из { $home-genitive } { $sex ->
    [female] похоронена
   *[male] похоронен
  }.

# Source: Tracks in the snow
wolf_tracks-title = Следы на снегу

# Source: A wolf has been circling { $name }.
wolf_tracks-text = Вокруг { $name-genitive } бродит волк.

# Source: There are wolf tracks around { $name }.
wolf_tracks-log-3538e4 = Вокруг { $name-genitive } видны волчьи следы.

# Source: Send for a hunter
wolf_tracks-option-hunt = { $hunter-sex ->
    [female] Послать за охотницей
   *[male] Послать за охотником
  }

# Source: No hunter is fit to go
wolf_tracks-reason-2feadb = Никто из охотников не в силах пойти

# Source: Bar the gate and hope
wolf_tracks-option-wait = Запереть ворота и надеяться

# Source: The wolf gets in
raid-title = Волк пробрался внутрь

# Source: { $sheep } sheep are left.
raid-text = { $sheep ->
    [one] Осталась { $sheep } овца.
    [few] Осталось { $sheep } овцы.
   *[many] Осталось { $sheep } овец.
  }

# Source: The wolf raids { $name }, and leaves { $sheep } sheep.
raid-log-f83894 = Волк уходит из { $name-genitive }, оставив { $sheep } { $sheep ->
    [one] овцу
    [few] овцы
   *[many] овец
  }.

# Source: { $hunter } finds the den
the_den-title = { $hunter } { $hunter-sex ->
    [female] нашла
   *[male] нашёл
  } логово

# Source: The wolf is thin, and stands over a cub.
the_den-text = Тощий волк стоит над волчонком.

# Source: Go in with the spear
the_den-option-fight = Войти с копьём

# Source: { $hunter } drives the wolf off, and is badly bitten.
the_den-log-7ccdc8 = { $hunter } { $hunter-sex ->
    [female] прогнала волка, но сильно искусана
   *[male] прогнал волка, но сильно искусан
  }.

# Source: Leave food at the den
the_den-option-feed = Оставить еду у логова

# Source: Needs { $BAIT } bread
the_den-reason-5c754c = { $BAIT ->
    [one] Нужна { $BAIT } буханка
    [few] Нужно { $BAIT } буханки
   *[many] Нужно { $BAIT } буханок
  }

# Source: { $hunter } leaves food at the wolf's den.
the_den-log-6e3a7a = { $hunter } { $hunter-sex ->
    [female] оставила
   *[male] оставил
  } еду у волчьего логова.

# Source: A cub at the door
the_cub-title = Волчонок у порога

# Source: It has followed { $friend } home, and lies down among the sheep.
the_cub-text = Он пришёл по следам { $friend-genitive } и улёгся среди овец.

# Source: The cub follows { $friend } home, and guards { $name } from now on.
the_cub-log-3fac24 = Волчонок приходит по следам { $friend-genitive } и становится сторожем { $name-genitive }.

# Source: female
Sex-female = женский

# Source: male
Sex-male = мужской

# Source: child
Job-child = ребёнок

# Source: farmer
Job-farmer = крестьянин

# Source: shepherd
Job-shepherd = пастух

# Source: hunter
Job-hunter = охотник

# Source: healer
Job-healer = знахарь

# Source: the Croft
House-croft-name = Хижина
  .genitive = Хижины

# Source: the Sheepfold
House-fold-name = Овчарня
  .genitive = Овчарни

# Source: the Forge
House-forge-name = Кузница
  .genitive = Кузницы

# Source: the Inn
House-inn-name = Трактир
  .genitive = Трактира

# Source: the Lodge
House-lodge-name = Сторожка
  .genitive = Сторожки

# Source: the Mill
House-mill-name = Мельница
  .genitive = Мельницы

# Source: Agnes
Villager-agnes-name = Агнесса
  .genitive = Агнессы

# Source: Avice
Villager-avice-name = Авис

# Source: Col
Villager-col-name = Кол
  .genitive = Кола

# Source: Edith
Villager-edith-name = Эдит

# Source: Godwin
Villager-godwin-name = Годвин
  .genitive = Годвина

# Source: Hob
Villager-hob-name = Хоб
  .genitive = Хоба

# Source: Ibb
Villager-ibb-name = Ибб

# Source: Joan
Villager-joan-name = Джоан

# Source: Kit
Villager-kit-name = Кит
  .genitive = Кита

# Source: Maud
Villager-maud-name = Мод

# Source: Nan
Villager-nan-name = Нэн

# Source: Odo
Villager-odo-name = Одо

# Source: Piers
Villager-piers-name = Пирс
  .genitive = Пирса

# Source: Pip
Villager-pip-name = Пип
  .genitive = Пипа

# Source: Rafe
Villager-rafe-name = Рейф
  .genitive = Рейфа

# Source: Sib
Villager-sib-name = Сиб

# Source: Tib
Villager-tib-name = Тиб

# Source: Wat
Villager-wat-name = Уот
  .genitive = Уота

# Source: { $reason }
fief-cannot-run = Сейчас это невозможно

# Source: its choice is waiting
fief-choice-waits = Решение ещё не принято

# Source: { $reason }
fief-condition-fails = Условие не выполнено

# Source: it is cooling down
fief-cooling-down = Ещё слишком рано

# Source: { $year }-{ NUMBER($month, minimumIntegerDigits: 2) }-{ NUMBER($day, minimumIntegerDigits: 2) }
fief-date = { NUMBER($day, minimumIntegerDigits: 2) }.{ NUMBER($month, minimumIntegerDigits: 2) }.{ $year }

# Source: its entity is leaving or removed
fief-gone = Одного из участников больше нет

# Source: it runs once, and has run
fief-has-run = Это уже произошло

# Source: none of its targets will do
fief-no-target = Нет подходящей цели

# Source: nobody
fief-nobody = никто
