# shellcheck shell=bash
printf '100 40 JS:*inner hot.js:3:15\n120 80 JS:~outer\n100 10 again\n' >node
printf '0x0000000000000200 0x0000000000000030 int Hot.inner(int)\r\nnonsense\n' >jvm
