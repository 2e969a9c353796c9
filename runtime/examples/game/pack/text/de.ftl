# Translated by a model.

# Source: A hard winter in { $coldest }
hard_winter-title = Ein harter Winter in { $coldest }

# Source: The rivers are frozen, and the poor have burnt their fences.
hard_winter-text = Die Flüsse sind gefroren, und die Armen haben ihre Zäune verheizt.

# Source: Send firewood
hard_winter-option-firewood = Brennholz schicken

# Source: Pray for a thaw
hard_winter-option-pray = Um Tauwetter beten

# Source: They are used to it
hard_winter-option-endure = Sie sind es gewohnt
