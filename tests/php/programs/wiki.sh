#!/usr/bin/env bash
# wiki.sh OPTION... serves Debian's DokuWiki as fpm.sh does. Its settings, and a page "cart", are in
# the current folder.
set -euo pipefail

mkdir -p conf data/{attic,cache,index,locks,log,media,media_attic,media_meta,meta,pages,tmp}
cat >conf/local.php <<EOF
<?php
\$conf = ['savedir' => '$PWD/data', 'useacl' => 0, 'updatecheck' => 0, 'dnslookups' => 0] + \$conf;
EOF
echo "<?php define('DOKU_CONF', '$PWD/conf/');" >settings.php
for n in {1..20}; do
    cat <<EOF
===== Aisle $n =====
Some **bold** and //slanted// words about [[item$n|an item]], with a note((on its price)).
  * one ''thing''
  * another :-)

^ Item ^ Price ^
| tea  | 75.00 |

<code php>
echo total([$n, 2]);
</code>
EOF
done >data/pages/cart.txt
exec "$(dirname "$0")/fpm.sh" -d extension=xml -d extension=ctype -d session.save_path="$PWD/data/tmp" \
    -d auto_prepend_file="$PWD/settings.php" -d allow_url_fopen=0 \
    -d disable_functions=fsockopen,stream_socket_client "$@"
