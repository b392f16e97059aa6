"""Sends public tables through `run` and public series through `forecast`, with no option but the target.

A question about an ordinary file is a fault too, so this prints whatever was stopped. The files are those that
statsmodels, plotnine and vega_datasets ship, and they keep their own licenses.

    pip install statsmodels plotnine vega_datasets
    python benchmarks/public_data.py [tables|series]
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import photelm

# FILE:TARGET. Where a data set's own description names what is to be explained, that is the target.
TABLES = """
anes96.csv:vote cancer.csv:cancer ccard.csv:AVGEXP china_smoking.csv:smoking_yes_cancer_yes co2.csv:co2
committee.csv:BILLS104 copper.csv:WORLDCONSUMPTION cpunish.csv:EXECUTIONS data.csv:lrm elnino.csv:DEC
engel.csv:foodexp fair.csv:affairs fair_pt.csv:naffairs fertility.csv:2010 grunfeld.csv:invest heart.csv:survival
E6.csv:R longley.csv:TOTEMP macrodata.csv:realgdp modechoice.csv:choice nile.csv:volume randhie.csv:mdvis
scotvote.csv:YES spector.csv:GRADE stackloss.csv:STACKLOSS star98.csv:PR50M statecrime.csv:murder strikes.csv:duration
sunspots.csv:SUNACTIVITY anscombe-quartet.csv:y diamonds.csv:price economics.csv:unemploy economics_long.csv:value
faithful.csv:waiting faithfuld.csv:density huron.csv:level luv_colours.csv:L meat.csv:beef midwest.csv:percbelowpoverty
mpg.csv:hwy msleep.csv:sleep_total mtcars.csv:mpg penguins.csv:species presidential.csv:party seals.csv:delta_lat
txhousing.csv:sales airports.csv:latitude iowa-electricity.csv:net_generation la-riots.csv:age
seattle-weather.csv:weather stocks.csv:price us-employment.csv:nonfarm anscombe.json:Y barley.json:yield
burtin.json:Gram_Staining cars.json:Miles_per_Gallon driving.json:gas iris.json:species
""".split()  # noqa: SIM905
# Without a target, all columns are forecast.
SERIES = """
co2.csv copper.csv data.csv elec_equip.csv elnino.csv E6.csv E6_jmulti.csv longley.csv macrodata.csv nile.csv
sunspots.csv economics.csv economics.csv:unemploy huron.csv meat.csv pageviews.csv seattle-temps.csv sf-temps.csv
seattle-weather.csv seattle-weather.csv:temp_max us-employment.csv crimea.json driving.json ohlc.json wheat.json
""".split()  # noqa: SIM905


def find(name):
    for package in ("statsmodels", "plotnine", "vega_datasets"):
        folder = Path(find_spec(package).origin).parent
        for path in folder.glob(f"*data*/**/{name}"):
            if "src" not in path.parts[len(folder.parts) :]:
                return path
    raise FileNotFoundError(name)


def try_all(entries, study, describe):
    stopped = []
    for entry in entries:
        name, _, target = entry.partition(":")
        try:
            result = study(find(name), target=target or None, progress=lambda *_: None)
        except photelm.PhotelmError as error:
            stopped.append(f"{entry}: {error}")
        else:
            print(f"{entry:40} {describe(result)}", flush=True)
    print(f"\nStopped: {len(stopped)} of {len(entries)}", *stopped, "", sep="\n")


def table_line(result):
    constant = result.baselines["constant"].value
    return f"{result.score.metric} {result.score.value:.3g}, constant guess {constant:.3g}. {result.data.understood[1]}"


def series_line(result):
    persistence = result.methods["persistence"].score.value
    return f"nrmse {result.metrics['nrmse']:.3g}, persistence {persistence:.3g}. {result.data.understood[1]}"


if __name__ == "__main__":
    if sys.argv[1:] != ["series"]:
        try_all(TABLES, photelm.run, table_line)
    if sys.argv[1:] != ["tables"]:
        try_all(SERIES, photelm.forecast, series_line)
