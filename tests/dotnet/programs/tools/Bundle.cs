// dotnet Bundle.dll HOST FILE...
// Makes bundle/shop of the host and the files, as `dotnet publish` makes a single-file program.
using System;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using Microsoft.NET.HostModel.AppHost;
using Microsoft.NET.HostModel.Bundle;

HostWriter.CreateAppHost(args[0], "shop", "Shop.dll");
var files = args[1..].Append("shop").Select(file => new FileSpec(file, Path.GetFileName(file)));
new Bundler("shop", "bundle", BundleOptions.None, OSPlatform.Linux,
            RuntimeInformation.ProcessArchitecture, Environment.Version, appAssemblyName: "Shop")
    .GenerateBundle(files.ToList());
