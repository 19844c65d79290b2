package report

import (
	"fmt"

	"splab/lab/internal/record"
)

// shapes are the kinds of run that every format must handle.
var shapes = map[string]func() fixture{
	"norm":       norm,
	"servers":    servers,
	"index":      withIndex,
	"outlier":    withOutlier,
	"sweep":      sweep,
	"grid":       grid,
	"lone":       lone,
	"extremes":   extremes,
	"incomplete": incomplete,
	"empty":      empty,
	"hostile":    hostile,
	"extension":  withExtension,
	"plans":      otherPlan,
	"workers":    withWorkers,
	"survey":     surveyed,
	"clients":    withClients,
	"bisection":  func() fixture { return bisectedTo(record.Found) },
}

func norm() fixture {
	f := newFixture("Norm of a column", "conda:17")
	f.Focus = "spi"
	f.PublishedBy = "an example"
	f.Notes = "Compare spi with core:\nthey read the same pages."
	f.add("sql", "", sqlWork).PublishedRatio = 1
	f.add("spi", "sql", spiWork).PublishedRatio = 3.08
	f.add("spi-twice", "sql", spiWork.plus(work{fetch +
		"spi_dest_startup;AllocSetAlloc?": 40})).Costs[0].Inferred = 0.3
	f.add("core", "sql", coreWork).PublishedRatio = 0.388
	f.add("sql-again", "sql", sqlWork.times(1.002))
	f.Skipped = []record.Skipped{
		{
			Variant: "pllua",
			Server:  "conda:17",
			Reason:  "the server has no pllua; install postgresql-17-pllua",
		},
	}
	f.Doubts = warning("spi: samples vary by 9%; close other programs")
	return f
}

// withIndex has two variants that time the same SQL, and doubts whose fixes only the sender can apply.
func withIndex() fixture {
	f := newFixture("scan.sql against index.sql", "local")
	f.Setup = "create table orders as select generate_series(1, 1000) as id;\nvacuum analyze orders;"
	f.Script = record.ScriptFile
	f.ScriptFiles = []string{}
	f.add("scan", "", spiWork.times(100))
	f.add("index", "scan", sqlWork).Preparation = "create index on orders (id);"
	for i := range f.Results {
		f.Results[i].SQL = "select count(*) from orders where id = 7"
	}
	f.Doubts = record.NewDoubts(
		record.Diagnostic{Code: record.Noisy, Text: "The timings are noisy", Fix: "raise --time"},
		record.Diagnostic{Code: record.Drift, Text: "Samples drifted", Fix: "use --restore on"})
	return f
}

// withOutlier has a result that takes 50 times as long as the next.
func withOutlier() fixture {
	f := norm()
	f.add("lua", "sql", work{query + "lua_execute": 7000, query + "lua_execute;AllocSetAlloc": 5000})
	f.Skipped = nil
	return f
}

func servers() fixture {
	f := newFixture("Before and after", "old", "new")
	f.ShowCounts = []record.Count{"peak_rss_bytes", "syscall.lseek"}
	planning := work{query + "spi_norm;base_yyparse": 90, query + "spi_norm;standard_planner": 130}
	count := func(res *record.Result, rss, lseek float64) *record.Result {
		res.Rate = "tps"
		res.Counts = map[record.Count]float64{
			"peak_rss_bytes": rss,
			"executor_runs":  1001,
			"wal_bytes":      0,
			"planning_ns":    52000,
			"syscall.sendto": 1,
		}
		res.CountsMissing = map[record.Count]string{
			"cycles": "the CPU offers no counters", "instructions": "the CPU offers no counters",
		}
		if lseek > 0 {
			res.Counts["syscall.lseek"] = lseek
		}
		return res
	}
	count(f.add("spi@old", "", spiWork.plus(planning)), 466<<20, 2000)
	count(f.add("spi@new", "spi@old", spiWork), 55<<20, 0).CountChanges = map[record.Count]record.CountChange{
		"peak_rss_bytes": {Ratio: within(55.0/466, 0.01), Verdict: record.Fewer},
		"syscall.lseek":  {Verdict: record.Fewer},
		"executor_runs":  {Ratio: within(1, 0), Verdict: record.Same},
	}
	count(f.add("sql@old", "", sqlWork), 20<<20, 1)
	count(f.add("sql@new", "sql@old", sqlWork.plus(work{query +
		"ExecAgg": 2})), 20<<20, 1).CountsMissing["syscall"] = "tracing is forbidden"
	delete(f.Results[3].Counts, "syscall.lseek")
	delete(f.Results[3].Counts, "syscall.sendto")
	f.add("core@old", "", coreWork)
	f.add("core@new", "core@old", coreWork.times(1.008))
	return f
}

func batched(batch int) work {
	return sqlWork.times(1.2).plus(work{
		fetch + "spi_dest_startup;AllocSetAlloc": 70 / float64(batch),
		fetch + "PortalRunFetch":                 50 / float64(batch),
	})
}

func sweep() fixture {
	f := newFixture("Fetch size", "conda:17")
	f.Swept = []string{"batch"}
	for _, batch := range []int{100, 1, 1000, 10} {
		at := fmt.Sprint(",batch=", batch)
		f.add("sql"+at, "", sqlWork)
		f.add("spi"+at, "sql"+at, batched(batch))
	}
	return f
}

func withClients() fixture {
	f := newFixture("ordered.sql against naive.sql", "conda:17")
	f.Unit = "transaction"
	f.Swept = []string{record.ClientsParam}
	for _, clients := range []int{1, 8} {
		at := fmt.Sprint(",clients=", clients)
		f.add("ordered"+at, "", sqlWork.times(1000*float64(1+clients)))
		f.add("naive"+at, "ordered"+at, sqlWork.times(2000*float64(clients*clients)))
	}
	for i := range f.Results {
		res := &f.Results[i]
		clients := 1 + i/2*7
		ns := int64(res.Ns())
		res.Units = 1
		res.Load = &record.Load{
			Clients: clients, TPS: float64(clients) * 1e9 / res.Ns(), Transactions: 1000,
			Latency: &record.Latency{P50: ns / 2, P95: 2 * ns, P99: 5 * ns},
			Pgbench: record.Pgbench{Version: "17.1", Protocol: "simple", Pinned: true, Paused: clients == 1},
		}
	}
	worst := f.Result("naive,clients=8")
	worst.Failures.Deadlock = 620
	worst.Wait = &record.Wait{Event: "Lock:transactionid", Share: 0.71, At: []string{"naive.sql:3"},
		Path: []record.Place{
			{Kind: record.InStatement, Name: "select transfer(?, ?)"},
			{Kind: record.InFunction, Name: "transfer"},
			{Kind: record.InLine, Name: "transfer", Number: 12, Text: "update account set n = n + 1;"},
		}}
	return f
}

func grid() fixture {
	f := newFixture("A grid on two servers", "base", "patched")
	f.Swept = []string{"batch", "shape"}
	for _, batch := range []int{1, 10, 100, 1000} {
		for i, shape := range []string{"narrow", "wide"} {
			at := fmt.Sprintf(",batch=%d,shape=%s", batch, shape)
			w := batched(batch).times(float64(1 + i))
			f.add("sql@base"+at, "", sqlWork)
			f.add("sql@patched"+at, "sql@base"+at, sqlWork)
			f.add("spi@base"+at, "", w)
			f.add("spi@patched"+at, "spi@base"+at, w.plus(work{fetch + "spi_printtup": 20 / float64(batch)}))
		}
	}
	return f
}

func lone() fixture {
	f := newFixture("", "local")
	f.add("spi", "", spiWork)
	return f
}

func extremes() fixture {
	f := newFixture("From nanoseconds to minutes", "local")
	f.Unit = "execution"
	f.add("quick", "", coreWork.times(0.1))
	f.add("middling", "quick", coreWork.times(2e3))
	f.add("glacial", "quick", coreWork.times(9e9))
	return f.unprofiled()
}

// withExtension has the user's C, whose text may be anything.
func withExtension() fixture {
	f := newFixture("My own C", "local")
	f.Servers[0].Extensions = []record.Extension{
		{Name: "mine", Spec: ".", Commit: "0123abc", Modified: true, BuildID: "1", CFlags: "-O2", Layouts: 1},
	}
	f.add("sql", "", sqlWork)
	res := f.add("spi", "sql", spiWork)
	res.Gap.Causes = []record.Cause{
		{Functions: []record.Symbol{"spi_norm"}, Share: 1},
		{Functions: []record.Symbol{"SPI_cursor_fetch"}, Meaning: "the fetches from a cursor", Share: 0.84},
	}
	for i, text := range []string{"SPI_cursor_fetch(p, true, 1);", "/* ``` " + scriptName + " \x1b[2J */"} {
		share := 0.6 / float64(1+i)
		res.Lines = append(res.Lines, record.Row{
			Name:      fmt.Sprint("src/mine.c:", 26+i),
			Share:     share,
			NsPerUnit: within(share*res.Ns(), 0.05),
			Detail: record.Detail{
				Function: "spi_norm",
				Text:     text,
				Callees:  []string{"SPI_cursor_fetch"}[i:],
			},
		})
	}
	res.Counts = map[record.Count]float64{record.Allocations: 5005, record.MemcpyCalls: 1000}
	res.Requests = []record.Request{
		{
			Category: record.Allocating,
			Name:     "spi_dest_startup",
			Amount:   record.Amount{Calls: 2000, Bytes: 1_080_000},
		},
		{Category: record.Allocating, Name: "unsampled", Amount: record.Amount{Calls: 3000, Bytes: 24_000}},
		{Category: record.Allocating, Name: "rare", Amount: record.Amount{Calls: 5, Bytes: 100}},
	}
	return f
}

func incomplete() fixture {
	f := norm().unprofiled()
	f.Complete = false
	f.Error = "the backend running spi crashed\nLOG: server process was terminated by signal 11"
	f.Timing = record.Timing{Seconds: 1.2, Blocks: 1, Rounds: 2, Cache: "warm"}
	for i := range f.Results {
		res := &f.Results[i]
		res.NsPerUnit = nil
		res.Ratio = nil
		res.Verdict = ""
		res.Samples = res.Samples[:2]
	}
	return f
}

func empty() fixture {
	return fixture{Run: &record.Run{Format: 1, Experiment: "norm", Error: "interrupted"}}
}

// Names that are markup, formulas or commands somewhere.
const (
	scriptName   = `</script><img src=x onerror="window.injected=1">`
	formulaName  = "=SUM(A1)|*b*_`c`_[d](e)"
	foreignName  = "größe-行数の計算"
	templateName = "std::__detail::_Map_base<std::pair<int const, llvm::SmallVector<char, 8u> >, " +
		"std::allocator<std::pair<int const, char> > >::operator[](int&&)"
)

func hostile() fixture {
	f := newFixture("# <b>Títle</b> & more", "local")
	f.Experiment = "my test/1"
	f.Focus = scriptName
	f.Command = `splab compare 'größe/it'\''s a file.sql' --setup '` + templateName + `'`
	f.add(foreignName, "", sqlWork)
	f.add(scriptName, foreignName, sqlWork.plus(work{
		query + templateName: 50, query + scriptName + ";memcpy": 9, query + "a\x1b[2Jb": 7,
	}))
	f.add(formulaName, foreignName, coreWork).SQL = "select '```', '</script>'\n\tfrom t -- <!--"
	f.add("a-variant-whose-name-goes-on-and-on-for-far-longer-than-a-line-of-mail-can-hold-2", foreignName,
		spiWork)
	f.Doubts = warning("- 1. " + scriptName)
	return f
}
