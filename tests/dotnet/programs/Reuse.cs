using System;
using System.IO;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Text;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Shop;

public static class Plugin
{
    // Each copy of the assembly that is loaded has another number here.
    public static void Plugin_0000(Action work) { work(); Probe.Sink++; }
}

// Scenes in which code is freed, and code of another name takes its address. Code with an even
// number calls Even and the rest calls Odd, so the callee shows whether a frame's name is right.
public static partial class Scenes
{
    static int turnMilliseconds;

    static void Work()
    {
        for (long end = Probe.CpuMilliseconds() + turnMilliseconds; Probe.CpuMilliseconds() < end;)
        {
            Outer();
        }
    }

    [MethodImpl(NoInlining)]
    static void Even() { Work(); Probe.Sink++; }

    [MethodImpl(NoInlining)]
    static void Odd() { Work(); Probe.Sink++; }

    // Most turns are over before a recorder looks, and some last long enough to be named.
    static void TakeTurns(Func<int, Action, WeakReference> run)
    {
        int number = 0;
        Probe.Repeat(() =>
        {
            turnMilliseconds = number % 9 == 0 ? 100 : 3;
            WeakReference owner = run(number, number % 2 == 0 ? Even : Odd);
            ++number;
            for (int round = 0; round < 5; ++round)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
            Console.WriteLine(owner.IsAlive ? "kept" : "freed");
        });
    }

    public static void ReuseDynamic() => TakeTurns((number, work) =>
    {
        Action made = MakeDynamic($"Made_{number:d4}", work.Method);
        made();
        return new WeakReference(made.Method, trackResurrection: true);
    });

    public static void ReusePlugins() => TakeTurns((number, work) =>
    {
        LoadPlugin(number, out AssemblyLoadContext context)(work);
        context.Unload();
        return new WeakReference(context, trackResurrection: true);
    });

    static Action<Action> LoadPlugin(int number, out AssemblyLoadContext context)
    {
        Module self = typeof(Plugin).Module;
        byte[] image = File.ReadAllBytes(Path.Join(AppContext.BaseDirectory, "Shop.dll"));
        void Replace(byte[] old, byte[] with) => with.CopyTo(image, image.AsSpan().IndexOf(old));
        string NameOf(int copy) => $"Plugin_{copy:d4}";
        Replace(Encoding.ASCII.GetBytes(NameOf(0)), Encoding.ASCII.GetBytes(NameOf(number)));
        Replace(self.ModuleVersionId.ToByteArray(), Guid.NewGuid().ToByteArray());
        context = new AssemblyLoadContext(null, isCollectible: true);
        return context.LoadFromStream(new MemoryStream(image)).GetType("Shop.Plugin")
            .GetMethod(NameOf(number)).CreateDelegate<Action<Action>>();
    }
}
