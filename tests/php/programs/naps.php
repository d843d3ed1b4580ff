<?php

function nap() {
    usleep(2000);
}

for ($n = 0; $n < 100; $n++) {
    array_map('nap', [1]);
}
