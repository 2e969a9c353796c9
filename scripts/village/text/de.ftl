# Source: { $name } has a fever
fever-title = { $name } hat Fieber

# Source: { $name } takes to bed with a fever.
fever-log-5f93b6 = { $name } legt sich mit Fieber ins Bett.

# Source: { $giver } sends bread to { $name }
charity-title = Brot aus { $giver-dative } für { $name }

# Source: A basket of bread goes from { $giver } to { $name }.
charity-log-dbe68a = Ein Korb Brot geht von { $giver-dative } an { $name }.

# Source: { $name } dies
death-title = { $name } stirbt

# Source: { $name } of { $home } is buried.
death-log-069a77 = { $name } aus { $home-dative } wird begraben.

# Source: Tracks in the snow
wolf_tracks-title = Spuren im Schnee

# Source: A wolf has been circling { $name }.
wolf_tracks-text = Ein Wolf schleicht um { $name }.

# Source: There are wolf tracks around { $name }.
wolf_tracks-log-3538e4 = Rund um { $name } sind Wolfsspuren.

# Source: Send for a hunter
wolf_tracks-option-hunt = { $hunter-sex ->
    [female] Nach der Jägerin schicken
   *[male] Nach dem Jäger schicken
  }

# Source: No hunter is fit to go
wolf_tracks-reason-2feadb = Niemand ist kräftig genug für die Jagd

# Source: Bar the gate and hope
wolf_tracks-option-wait = Das Tor verriegeln und hoffen

# Source: The wolf gets in
raid-title = Der Wolf bricht ein

# Source: { $sheep } sheep are left.
raid-text = { $sheep ->
    [one] Ein Schaf ist übrig.
   *[other] { $sheep } Schafe sind übrig.
  }

# Source: The wolf raids { $name }, and leaves { $sheep } sheep.
raid-log-f83894 = Der Wolf überfällt { $name } und lässt { $sheep ->
    [one] ein Schaf
   *[other] { $sheep } Schafe
  } übrig.

# Source: { $hunter } finds the den
the_den-title = { $hunter-sex ->
    [female] Die Jägerin
   *[male] Der Jäger
  } { $hunter } findet den Bau

# Source: The wolf is thin, and stands over a cub.
the_den-text = Der Wolf ist mager und steht über einem Welpen.

# Source: Go in with the spear
the_den-option-fight = Mit dem Speer hineingehen

# Source: { $hunter } drives the wolf off, and is badly bitten.
the_den-log-7ccdc8 = { $hunter } vertreibt den Wolf und wird schwer gebissen.

# Source: Leave food at the den
the_den-option-feed = Futter am Bau lassen

# Source: Needs { $BAIT } bread
the_den-reason-5c754c = Braucht { $BAIT ->
    [one] ein Brot
   *[other] { $BAIT } Brote
  }

# Source: { $hunter } leaves food at the wolf's den.
the_den-log-6e3a7a = { $hunter } lässt Futter am Wolfsbau.

# Source: A cub at the door
the_cub-title = Ein Welpe vor der Tür

# Source: It has followed { $friend } home, and lies down among the sheep.
the_cub-text = Er ist { $friend } nach Hause gefolgt und legt sich zu den Schafen.

# Source: The cub follows { $friend } home, and guards { $name } from now on.
the_cub-log-3fac24 = Der Welpe folgt { $friend-sex ->
    [female] seiner Freundin
   *[male] seinem Freund
  } { $friend } nach Hause und bewacht fortan { $name }.

# Source: female
Sex-female = weiblich

# Source: male
Sex-male = männlich

# Source: child
Job-child = Kind

# Source: farmer
Job-farmer = Bauer

# Source: shepherd
Job-shepherd = Schäfer

# Source: hunter
Job-hunter = Jäger

# Source: healer
Job-healer = Heiler

# Source: the Croft
House-croft-name = die Kate
  .dative = der Kate

# Source: the Sheepfold
House-fold-name = die Schäferei
  .dative = der Schäferei

# Source: the Forge
House-forge-name = die Schmiede
  .dative = der Schmiede

# Source: the Inn
House-inn-name = das Gasthaus
  .dative = dem Gasthaus

# Source: the Lodge
House-lodge-name = das Forsthaus
  .dative = dem Forsthaus

# Source: the Mill
House-mill-name = die Mühle
  .dative = der Mühle

# Source: Agnes
Villager-agnes-name = Agnes

# Source: Avice
Villager-avice-name = Avice

# Source: Col
Villager-col-name = Col

# Source: Edith
Villager-edith-name = Edith

# Source: Godwin
Villager-godwin-name = Godwin

# Source: Hob
Villager-hob-name = Hob

# Source: Ibb
Villager-ibb-name = Ibb

# Source: Joan
Villager-joan-name = Joan

# Source: Kit
Villager-kit-name = Kit

# Source: Maud
Villager-maud-name = Maud

# Source: Nan
Villager-nan-name = Nan

# Source: Odo
Villager-odo-name = Odo

# Source: Piers
Villager-piers-name = Piers

# Source: Pip
Villager-pip-name = Pip

# Source: Rafe
Villager-rafe-name = Rafe

# Source: Sib
Villager-sib-name = Sib

# Source: Tib
Villager-tib-name = Tib

# Source: Wat
Villager-wat-name = Wat

# Source: { $reason }
fief-cannot-run = Das geht jetzt nicht

# Source: its choice is waiting
fief-choice-waits = Die Entscheidung steht noch aus

# Source: { $reason }
fief-condition-fails = Eine Bedingung ist nicht erfüllt

# Source: it is cooling down
fief-cooling-down = Dafür ist es noch zu früh

# Source: { $year }-{ NUMBER($month, minimumIntegerDigits: 2) }-{ NUMBER($day, minimumIntegerDigits: 2) }
fief-date = { $day }.{ $month }.{ $year }

# Source: its entity is leaving or removed
fief-gone = Einer der Beteiligten ist nicht mehr da

# Source: it runs once, and has run
fief-has-run = Das ist schon geschehen

# Source: none of its targets will do
fief-no-target = Kein Ziel kommt in Frage

# Source: nobody
fief-nobody = niemand
