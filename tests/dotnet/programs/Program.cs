using System;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Shop;

// dotnet Shop.dll MILLISECONDS SCENE...
// A scene is a method of Scenes. Each place that it works in takes that much CPU time.
// It waits for a line of input before the first scene, and for another after the last.
public static class Program
{
    public static int Milliseconds;

    static void Main(string[] arguments)
    {
        Milliseconds = int.Parse(arguments[0]);
        Scenes.Prepare();
        Console.WriteLine("ready");
        Console.ReadLine();
        foreach (string scene in arguments[1..])
        {
            typeof(Scenes).GetMethod(scene).CreateDelegate<Action>()();
        }
        Console.WriteLine("done");
        Console.ReadLine();
    }
}

public static class Probe
{
    const int ThreadClock = 3;

    public static long Sink;

    [DllImport("libc")]
    static extern unsafe int clock_gettime(int clock, long* time);

    public static unsafe long CpuMilliseconds()
    {
        long* time = stackalloc long[2];
        clock_gettime(ThreadClock, time);
        return time[0] * 1000 + time[1] / 1_000_000;
    }

    // Prints the runtime's own trace, and then works in a loop that on-stack replacement takes over.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Spin()
    {
        Print(new StackTrace());
        for (long end = CpuMilliseconds() + Program.Milliseconds; CpuMilliseconds() < end;)
        {
            for (int turn = 0; turn < 200_000; ++turn)
            {
                Sink += turn;
            }
        }
    }

    public static void Repeat(Action work)
    {
        for (long end = CpuMilliseconds() + Program.Milliseconds; CpuMilliseconds() < end;)
        {
            work();
        }
    }

    // A P/Invoke is in the trace, but has no frame of its own.
    public static void Print(StackTrace trace) =>
        Console.WriteLine("trace " + string.Join(";", Enumerable.Reverse(trace.GetFrames())
            .Select(frame => frame.GetMethod())
            .Where(method => !method.Attributes.HasFlag(MethodAttributes.PinvokeImpl))
            .Select(NameOf)));

    static string NameOf(MethodBase method)
    {
        if (method.DeclaringType is not Type type)
        {
            return method.Name;
        }
        type = type.IsGenericType ? type.GetGenericTypeDefinition() : type;
        MethodInfo source = type.DeclaringType?.GetMethods((BindingFlags)~0).FirstOrDefault(
            other => other.GetCustomAttribute<StateMachineAttribute>()?.StateMachineType == type);
        return source != null ? NameOf(source) : type.FullName.Replace('+', '.') + "." + method.Name;
    }
}
