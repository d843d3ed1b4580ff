using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Shop;

// A division is slow enough to be sampled on any CPU.
interface IShape { int Area(int scale); }

class Square : IShape
{
    [MethodImpl(NoInlining)]
    public int Area(int scale) => 1000003 / (scale | 1);
}

class Circle : IShape
{
    [MethodImpl(NoInlining)]
    public int Area(int scale) => 3000017 / (scale | 1);
}

// Scenes whose samples fall anywhere: in prologues, stubs, and the runtime itself.
public static partial class Scenes
{
    static readonly IShape[] Shapes = { new Square(), new Circle() };
    static readonly object[] Kept = new object[2];

    public static void ShortCalls() => Probe.Repeat(Outer);

    // To stop the working thread, the runtime signals it and replaces its return addresses.
    public static void ShortCallsAmidCollections()
    {
        new Thread(() =>
        {
            for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < Program.Milliseconds;)
            {
                GC.Collect(0);
                Thread.SpinWait(20);
            }
        }).Start();
        ShortCalls();
    }

    [MethodImpl(NoInlining)]
    static void Outer()
    {
        for (int turn = 0; turn < 20_000; ++turn)
        {
            Probe.Sink += Middle(turn, Kept);
        }
    }

    [MethodImpl(NoInlining)]
    static int Middle(int turn, object[] kept)
    {
        kept[turn & 1] = kept;
        return Shapes[turn & 1].Area(turn) + Leaf(turn) + turn;
    }

    [MethodImpl(NoInlining)]
    static int Leaf(int turn) => turn ^ 5;

    public static void Storm() => Probe.Repeat(Catch);

    [MethodImpl(NoInlining)]
    static void Catch()
    {
        try
        {
            Probe.Sink += Rethrow(Probe.Sink % 4 == 0 ? null : "");
        }
        catch (Exception error) when (error is InvalidOperationException or NullReferenceException)
        {
            Probe.Sink++;
        }
    }

    [MethodImpl(NoInlining)]
    static int Rethrow(string text)
    {
        try
        {
            return text.Length + Throw(3);
        }
        finally
        {
            Probe.Sink += 4;
        }
    }

    public static void Nap()
    {
        Probe.Print(new StackTrace());
        for (int turn = 0; turn < 10; ++turn)
        {
            Thread.Sleep(Program.Milliseconds / 10);
        }
    }
}
