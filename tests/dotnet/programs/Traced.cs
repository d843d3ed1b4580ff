using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Shop;

public class Cart<TItem>
{
    [MethodImpl(NoInlining)]
    public void Total<TPrice>(List<TItem> items, ref TPrice price, int[,] grid, string note)
    {
        new Line().Add(1);
        Probe.Sink++;
    }

    class Line
    {
        [MethodImpl(NoInlining)]
        public unsafe void Add(int count)
        {
            // A frame of no fixed size.
            long* room = stackalloc long[count + 40];
            Probe.Spin();
            Probe.Sink += room[count];
        }
    }
}

// Scenes that end in Probe.Spin.
public static partial class Scenes
{
    public static void Generics()
    {
        decimal price = 0;
        new Cart<string>().Total(null, ref price, null, "");
    }

    public static void Precompiled()
    {
        var lazy = new Lazy<object>(() => { Probe.Spin(); return ""; });
        new List<string> { "b", "a" }.Sort((left, right) => lazy.Value.GetHashCode() * 0);
    }

    public static void Async() => Checkout().Wait();

    static async Task Checkout()
    {
        await Task.Yield();
        Probe.Sink += Items().Sum();
    }

    static IEnumerable<int> Items()
    {
        Probe.Spin();
        yield return 1;
    }

    public static void Handlers()
    {
        try
        {
            try
            {
                Throw(3);
            }
            finally
            {
                InFinally();
            }
        }
        catch (InvalidOperationException)
        {
            InCatch();
        }
    }

    // Its handler runs on the frame that on-stack replacement has made.
    public static void HandlerAfterLoop()
    {
        for (int turn = 0; turn < 200_000; ++turn)
        {
            Probe.Sink += turn;
        }
        try
        {
            Throw(1);
        }
        catch (InvalidOperationException)
        {
            InCatch();
        }
    }

    [MethodImpl(NoInlining)]
    static int Throw(int depth) =>
        depth == 0 ? throw new InvalidOperationException() : Throw(depth - 1) + 1;

    [MethodImpl(NoInlining)]
    static void InFinally() { Probe.Spin(); Probe.Sink++; }

    [MethodImpl(NoInlining)]
    static void InCatch() { Probe.Spin(); Probe.Sink++; }

    public static void Deep() => Descend(1500);

    [MethodImpl(NoInlining)]
    static int Descend(int depth)
    {
        if (depth > 1)
        {
            return Descend(depth - 1) + 1;
        }
        Probe.Spin();
        return 0;
    }

    delegate int Comparer(nint left, nint right);

    [DllImport("libc")]
    static extern unsafe void qsort(int* items, nint count, nint size, nint compare);

    [UnmanagedCallersOnly]
    static unsafe int CompareOuter(nint left, nint right)
    {
        Comparer inner = CompareInner;
        SortTwo(Marshal.GetFunctionPointerForDelegate(inner));
        GC.KeepAlive(inner);
        return 0;
    }

    static int CompareInner(nint left, nint right) { Probe.Spin(); return 0; }

    [MethodImpl(NoInlining)]
    static unsafe void SortTwo(nint compare)
    {
        int* items = stackalloc int[2];
        qsort(items, 2, sizeof(int), compare);
    }

    public static unsafe void Native() =>
        SortTwo((nint)(delegate* unmanaged<nint, nint, int>)&CompareOuter);

    static void EmitCall(ILGenerator code, MethodInfo callee)
    {
        FieldInfo sink = typeof(Probe).GetField(nameof(Probe.Sink));
        code.Emit(OpCodes.Call, callee);
        // No tail call.
        code.Emit(OpCodes.Ldc_I8, 1L);
        code.Emit(OpCodes.Stsfld, sink);
        code.Emit(OpCodes.Ret);
    }

    static Action MakeDynamic(string name, MethodInfo callee)
    {
        var method = new DynamicMethod(name, typeof(void), null, typeof(Scenes).Module);
        EmitCall(method.GetILGenerator(), callee);
        return method.CreateDelegate<Action>();
    }

    static Action collectible;

    // A dynamic method under an assembly that can be unloaded, both compiled before any recording.
    public static void Prepare()
    {
        Action made = MakeDynamic("made_at_run_time", ((Action)SpinOncePrepared).Method);
        Action<Action> plugin = LoadPlugin(0, out _);
        plugin(made);
        collectible = () => plugin(made);
    }

    static void SpinOncePrepared()
    {
        if (collectible != null)
        {
            Probe.Spin();
        }
    }

    public static void Collectible() => collectible();

    public static void Emitted()
    {
        TypeBuilder type = AssemblyBuilder
            .DefineDynamicAssembly(new AssemblyName("Made"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("Made").DefineType("Made.Proxy", TypeAttributes.Public);
        MethodBuilder method =
            type.DefineMethod("Forward", MethodAttributes.Public | MethodAttributes.Static);
        EmitCall(method.GetILGenerator(), ((Action)Probe.Spin).Method);
        type.CreateType().GetMethod("Forward").CreateDelegate<Action>()();
    }

    public static void OnThread()
    {
        var thread = new Thread(InCatch);
        thread.Start();
        thread.Join();
    }
}
