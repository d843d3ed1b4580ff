#!/usr/bin/env bash
# tomcat.sh [JVM OPTION...] becomes Debian's Tomcat, serving /cart.jsp from a copy of tomcat/ in the
# working folder. Its log ends with "-PORT"]" once it listens.
set -euo pipefail
home=/usr/share/tomcat10
rm -rf tomcat
cp -r "$(dirname "$0")/tomcat" .
exec "${JAVA:-java}" "$@" -Dcatalina.home=$home -Dcatalina.base="$PWD/tomcat" \
    -Djava.io.tmpdir="$PWD/tomcat" -cp "$home/bin/bootstrap.jar:$home/bin/tomcat-juli.jar:$home/lib/*" \
    org.apache.catalina.startup.Bootstrap start
