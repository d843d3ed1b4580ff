# From 1.7 on, jq prints a number as it was written unless it has computed it.
walk(if type == "number" then . + 0 else . end)
