import io
import json
import pickle
from types import MappingProxyType

import numpy as np
import pytest

import cavity

pd = pytest.importorskip("pandas")

CASES = "id,leaves,weather,soil\na1,wilted,hot,\na2,Spotted,?, moist\na3,,,\n"


@pytest.fixture
def model(greenhouse):
    return greenhouse


@pytest.fixture
def cases():
    return pd.read_csv(io.StringIO(CASES), index_col="id")


@pytest.mark.parametrize("task", ["marginals", "map", "log-z"])
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_frame_gives_what_the_program_gives_for_its_file(model, cases, cli, examples, task, dtype):
    ours = cavity.JunctionTree(model, task).query_batch(cases.astype(dtype))
    ours = pickle.loads(pickle.dumps(ours)).to_frame()
    arguments = examples / "greenhouse.bif", "--cases", "-", "--task", task, "--format", "csv"
    theirs = pd.read_csv(io.StringIO(cli("infer", *arguments, stdin=CASES).stdout), index_col="id")
    pd.testing.assert_frame_equal(
        ours, theirs.drop(columns="row"), check_dtype=False, check_categorical=False
    )


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_probabilities_equal_those_of_pgmpy(model, cases):
    pytest.importorskip("pgmpy")
    known = cases.iloc[:1, :2]
    theirs = model.to_pgmpy().predict_probability(known)
    ours = cavity.JunctionTree(model).query_batch(known).to_frame()
    for column in theirs:
        assert ours[column.replace("_", "=", 1)].tolist() == pytest.approx(theirs[column].tolist())


@pytest.mark.parametrize(
    "column",
    [
        [1, 0, -1],
        [1.0, 0.0, np.nan],
        [1.0, 0.0, -1.0],
        pd.array([1, 0, None], "Int8"),
        [True, False, None],
        ["1", 0, ""],
        pd.Categorical([1, 0, None], [7, 1, 0]),
    ],
)
def test_indices_and_missing_values(column):
    model = cavity.FactorGraph()
    model.add_factors([model.add_variables(2)], [[1, 2], [3, 4]])
    for engine in cavity.JunctionTree(model), cavity.BeliefPropagation(model):
        assert np.exp(engine.query_batch(pd.DataFrame({1: column})).log_z) == pytest.approx([6, 4, 10])


def test_a_number_is_a_name_where_names_are_numbers():
    model = cavity.FactorGraph()
    model.add_factor(model.add_variable("spin", [1, -1]), [3, 5])
    batch = cavity.JunctionTree(model).query_batch(pd.DataFrame({"spin": [-1, 1, None]}))
    assert np.exp(batch.log_z) == pytest.approx([5, 3, 8])


def test_observed_picks_columns_and_query_orders_results(model, cases):
    tree = cavity.JunctionTree(model, "map", observed=["soil", "leaves"], query=["leaves", "weather"])
    frame = tree.query_batch(cases.assign(note="x", weather="junk")).to_frame()
    assert list(frame.columns[-2:]) == ["leaves", "weather"]
    assert frame["leaves"].iloc[:2].tolist() == ["wilted", "spotted"]
    assert tree.query_batch(cases.iloc[:0]).to_frame().shape == (0, frame.shape[1])
    assert (tree.query_batch(pd.DataFrame([[0, 1]])).log_value == tree.query_batch([[0, 1]]).log_value).all()
    with pytest.raises(ValueError, match="no column for the observed variable 'soil'"):
        tree.query_batch(cases.drop(columns="soil"))


def test_an_impossible_row_has_missing_values():
    model = cavity.FactorGraph()
    model.add_factor(model.add_variable("exact", ["no", "yes"]), [0, 1])
    frame = cavity.JunctionTree(model, "map").query_batch([[0], [1]]).to_frame()
    assert frame["possible"].tolist() == [False, True]
    assert frame.iloc[:, -1].isna().tolist() == [True, False]


def test_no_evidence_is_lost_silently(model, cases):
    tree = cavity.JunctionTree(model)
    with pytest.raises(ValueError, match=r"column 'laeves'.*Did you mean 'leaves'"):
        tree.query_batch(cases.rename(columns={"leaves": "laeves"}))
    with pytest.raises(ValueError, match=r"row a2: variable 'leaves'.*Did you mean 'spotted'"):
        tree.query_batch(cases.replace("Spotted", "spoted"))
    with pytest.raises(ValueError, match="two columns"):
        tree.query_batch(cases.assign(Soil="dry"))


def test_single_results(model, cases):
    evidence = cases.loc["a1"].dropna()
    result = cavity.infer(model, evidence, query=["soil", "fungus"])
    assert result.to_frame().loc["fungus", "probability"].to_dict() == dict(
        zip(model.states("fungus"), result.marginals["fungus"], strict=True)
    )
    best = cavity.infer(model, evidence, "map")
    assert best.to_frame()["state"].to_dict() == dict(best.assignment)
    assert cavity.infer(model, evidence, "log-z").to_frame()["log_z"][0] == pytest.approx(result.log_z)


def test_a_query_picks_what_is_shown_as_in_the_program(model, cli, examples):
    def printed(*flags):
        flags += "--query", "leaves", "--query", "soil"
        return cli("infer", examples / "greenhouse.bif", *flags).stdout

    query, whole = ["leaves", "soil"], cavity.infer(model, task="map")
    result = cavity.infer(model, task="map", query=query)
    theirs = json.loads(printed("--task", "map", "--format", "json"))["assignment"]
    assert list(result.assignment.items()) == list(theirs.items())
    assert list(result.to_frame().index) == query
    assert result.assignment["pump"] == whole.assignment["pump"]
    assert result.assignment.array.tolist() == whole.assignment.array.tolist()
    assert model.log_value(result.assignment) == pytest.approx(whole.log_value)

    for options in {"task": "map", "best": 3}, {"samples": 5}:
        flags = (f"--{name}={value}" for name, value in options.items())
        theirs = pd.read_csv(io.StringIO(printed(*flags, "--format", "csv")))
        ours = cavity.infer(model, query=query, **options)
        assert list(ours.to_frame()) == list(theirs)
        assert ours.to_frame()[query].to_numpy().tolist() == theirs[query].to_numpy().tolist()
        assert all(list(assignment) == query for assignment, _ in ours.best)


@pytest.mark.parametrize(
    "likelihood",
    [
        pd.Series({"present": 0.9, "absent": 0.1}),
        pd.Series([1] * 9 + [0]).value_counts(normalize=True),
        pd.Series([0.1, 0.9]),
        pd.Series([0.1, 0.9], ["p", "q"]),
        MappingProxyType({"present": 0.9, "absent": 0.1}),
    ],
)
def test_a_likelihood_is_read_by_its_labels_where_those_are_states(model, likelihood):
    prior = cavity.infer(model).marginals["fungus"]
    assert cavity.infer(model, {"fungus": likelihood}).log_z == pytest.approx(np.log(prior @ [0.1, 0.9]))


def test_a_misspelt_label_of_a_likelihood_is_refused(model):
    with pytest.raises(ValueError, match="no state 'absnet'"):
        cavity.infer(model, {"fungus": pd.Series({"present": 0.9, "absnet": 0.1})})


def test_an_assignment_is_read_by_its_labels(model):
    row = [1, 0, 2, 0, 1]
    assert model.log_value(pd.Series(row, model.variables)[::-1]) == model.log_value(row)
    assert model.log_value(pd.Series(row)) == model.log_value(row)
