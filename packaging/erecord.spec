# scripts/package.sh gives it `version`, and the files in `tree`. They are built and stripped.
%define __os_install_post %{nil}
%define _build_id_links none
%define debug_package %{nil}

Name: erecord
Version: %{version}
Release: 1
Summary: Sampling profiler for production machines
License: See /usr/share/doc/erecord/deployment.md
AutoReqProv: no

%description
Records whole stacks, without frame pointers, into a small capture.

%install
cp -a %{tree}/. %{buildroot}

%files
%defattr(-, root, root)
%config(noreplace) /etc/default/erecord
/usr/bin/erecord
/usr/include/erecord
/usr/lib/erecord
/usr/lib/systemd/system/erecord.service
/usr/share/bash-completion/completions/erecord
/usr/share/zsh/site-functions/_erecord
%doc /usr/share/doc/erecord
%doc /usr/share/man/man1/erecord.1.gz

# The service is neither enabled nor started. One that already runs moves to the new version.
%post
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || true
    systemctl try-restart erecord.service || true
fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl disable --now erecord.service || true
fi
