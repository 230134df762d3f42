"""Folders as training leaves them: ranks, steps, shards, optimizers, and files that are saved again."""

import json
import math

from harness import FIXTURES, Case, names
from writer import write_files, write_safetensors
from writer_pickle import Storage, array, floats, npy, pickled, tensor, torch_file, view

NAN = math.nan


class Ranks(Case):
    def write_job(self, layout):
        """The loss of rank 1 is NaN in the third step, and from then on every rank's gradient."""
        files = {}
        for rank in range(3):
            for step in 8, 9, 10, 11:
                loss = NAN if (step, rank) == (10, 1) or step > 10 else 100 * rank + step
                tensors = {"loss": tensor([loss]), "grad": tensor([NAN if step >= 10 else 0.5])}
                files[layout.format(r=rank, s=step)] = torch_file(tensors)
        return write_files(self.fresh(), files)

    def test_the_usual_spellings_and_nestings_are_ranks(self):
        for layout in [
            "rank{r}/step_{s}.pt",
            "step_{s}/rank_{r}.pt",
            "step{s}_rank{r}.pt",
            "acts.rank-{r:02}.iter-{s:05}.pt",
            "debug/Rank{r}/checkpoint-{s}/state.pt",
            "epoch0/step{s}/gpu{r}/out.pt",
            "worker{r}/{s}.pt",
            "{s}/rank{r}.pt",
            "r{r}_step{s}.pt",
        ]:
            with self.subTest(layout):
                job = self.write_job(layout)
                origin = self.answer(job, "check", status=1)["origin"]
                self.assertEqual((origin["name"], origin["rank"], origin["run"]), ("loss", 1, 2))
                self.assertEqual(self.answer(job, "pt loss --rank 2 --run 1")["values"], [209])

    def test_the_path_of_a_file_still_names_its_tensors(self):
        by_rank, by_step = self.write_job("rank{r}/step_{s}.pt"), self.write_job("step_{s}/rank{r}.pt")
        self.assertEqual(self.answer(by_rank, "pt step_9/loss")["values"], [9])
        self.assertEqual(self.answer(by_rank, "pt step_9/loss --rank 2")["values"], [209])
        self.assertEqual(self.answer(by_rank, "pt rank1/step_9/loss")["values"], [109])
        self.assertEqual(self.answer(by_step, "pt rank2/loss --run 1")["values"], [209])
        self.assertEqual(self.answer(by_step, "eval `rank2/loss` - `rank1/loss`")["values"], [100])
        self.assert_refused(by_rank, "pt step_7/loss", "no tensor")

    def test_other_parts_of_the_path_stay_in_the_names(self):
        files = {f"step_{s}/{kind}_rank{r}.npy": npy([r]) for s in (1, 2) for r in (0, 1) for kind in ("fc1", "fc2")}
        job = write_files(self.fresh(), files | {"best.npy": npy([NAN])})
        self.assertEqual(names(self.answer(job, "lt --rank 1 --run 1")["tensors"]), ["fc1", "fc2"])
        self.assertEqual(self.answer(job, "check", status=1)["first"]["name"], "best")

    def test_a_step_that_one_rank_lacks_keeps_its_number(self):
        job = self.write_job("rank{r}/step_{s}.pt")
        (job / "rank2/step_8.pt").unlink()
        self.assertEqual(self.answer(job, "pt loss --rank 2 --run 1")["values"], [209])

    def test_a_missing_rank_is_named(self):
        job = write_files(self.fresh(), {f"rank{r}/x.npy": npy([r]) for r in (0, 1, 3)})
        self.assertIn("no file of rank 2", self.text(job, "problems"))

    def test_a_sweep_over_ranks_is_no_job(self):
        for folders in ["rank4", "rank8"], ["lora_rank1", "lora_rank2"]:
            sweep = write_files(self.fresh(), {f"{name}/x.npy": npy([i]) for i, name in enumerate(folders)})
            self.assertEqual(self.answer(sweep, "pt x --run 1")["values"], [1])

    def test_run_takes_the_name_of_a_run(self):
        files = {f"step_{s}.pt": torch_file({"w": tensor([s])}) for s in (7, 70)}
        steps = write_files(self.fresh(), files)
        bare = write_files(self.fresh(), {f"{s}/w.npy": npy([s]) for s in (1, 70)})
        for folder, name in (steps, "step_70.pt"), (steps, "step_70"), (bare, "70"), (bare, "70/"), (bare, "1"):
            self.assertEqual(self.answer(folder, f"run {name}", "pt w")["values"], [70])
        self.assertEqual(self.answer(steps, "run_info --run 1")["step"], 70)
        self.assert_refused(steps, "run step_71.pt", "did you mean")

    def test_pickles_beside_the_steps_leave_them_runs(self):
        files = {f"step_{s}.pt": torch_file({"w": tensor([s])}) for s in (1, 2)}
        files |= {f"rng_{s}.pkl": pickled({"state": array([s])}) for s in (1, 2)}
        self.assertEqual(self.answer(write_files(self.fresh(), files), "pt w --run 1")["values"], [2])


class Shards(Case):
    def setUp(self):
        super().setUp()
        self.sharded, self.whole = self.fresh(), self.fresh()
        write_safetensors(self.sharded / "model-00001-of-00001.safetensors", {"embed": [1], "mlp": [NAN]})
        write_safetensors(self.sharded / "overlay.safetensors", {"mlp": [7]})
        index = {"embed": "model-00001-of-00001.safetensors", "mlp": "overlay.safetensors"}
        (self.sharded / "model.safetensors.index.json").write_text(json.dumps({"weight_map": index}))
        write_safetensors(self.whole / "model.safetensors", {"embed": [1], "mlp": [7]})

    def test_the_index_decides_and_the_stale_copy_is_still_checked(self):
        self.assertEqual(self.answer(self.sharded, "pt mlp")["values"], [7])
        self.assertIn("the index takes mlp from another file", self.text(self.sharded, "problems"))
        self.assertEqual(self.answer(self.sharded, "check", status=1)["first"]["name"], "model-00001-of-00001/mlp")

    def test_a_model_in_one_file_answers_to_both_names(self):
        self.assertEqual(names(self.answer(self.whole, "lt")["tensors"]), ["model/embed", "model/mlp"])
        self.assertEqual([each["values"] for each in self.answers(self.whole, "pt mlp", "pt model/mlp")], [[7], [7]])

    def test_a_model_in_one_file_pairs_with_its_shards(self):
        for one, other in (self.whole, self.sharded), (self.sharded, self.whole):
            answer = self.answer(one, f"diff {other}")
            self.assertEqual((answer["compared"], answer["different"]), (2, 0))


class HubCache(Case):
    def setUp(self):
        super().setUp()
        self.cache = self.fresh()
        shard = "model-00001-of-00001.safetensors"
        write_safetensors(self.cache / "blobs" / "ab", {"w": [1]})
        write_files(self.cache, {"blobs/cd": json.dumps({"weight_map": {"w": shard}}).encode()})
        snapshot = self.cache / "snapshots" / "main"
        snapshot.mkdir(parents=True)
        (snapshot / shard).symlink_to("../../blobs/ab")
        (snapshot / "model.safetensors.index.json").symlink_to("../../blobs/cd")

    def test_a_file_is_listed_once_under_the_name_of_its_link(self):
        tensors, problems = self.answers(self.cache, "lt", "problems")
        self.assertEqual((names(tensors["tensors"]), problems["problems"]), (["snapshots/main/w"], []))

    def test_a_blob_that_no_link_names_is_still_checked(self):
        write_safetensors(self.cache / "blobs" / "ef", {"w": [NAN]})
        self.assertEqual(self.answer(self.cache, "check", status=1)["first"]["name"], "blobs/ef/w")


class SavedAgain(Case):
    def watch(self, path):
        return self.start(path, flags=["--json"])

    def test_a_file_of_the_same_size_is_read_again(self):
        path = self.folder / "latest.pt"
        path.write_bytes(torch_file({"a": tensor([1]), "b": tensor([2])}))
        process = self.watch(path)
        self.assertEqual(self.ask(process, "check")["status"], 0)
        path.write_bytes(torch_file({"b": tensor([NAN]), "a": tensor([1])}))
        self.assertEqual(self.ask(process, "pt b")["values"], ["nan"])
        verdict = self.ask(process, "check")
        self.assertEqual([verdict[key] for key in ("status", "tensors", "damaged")], [1, 2, 0])

    def test_following_waits_for_a_bad_save(self):
        path = write_files(self.fresh(), {"latest.pt": torch_file({"a": tensor([1])})}) / "latest.pt"
        process = self.start(path, flags=["--json", "--follow"])
        self.assertEqual(self.ask(process, "pt a")["values"], [1])
        process.stdin.write(b"check\n")
        process.stdin.flush()
        path.write_bytes(torch_file({"a": tensor([NAN])}))
        self.assertEqual(json.loads(self.finish(process, 1)[0])["first"]["name"], "a")

    def test_damage_goes_once_the_file_is_whole(self):
        folder = write_files(self.fresh(), {"a.npy": npy([1, 2])[:-1], "b.pt": b"", "c.npy": npy([NAN])})
        process = self.watch(folder)
        self.assertEqual(self.ask(process, "check")["damaged"], 2)
        write_files(folder, {"a.npy": npy([1, 2]), "b.pt": torch_file(tensor([3]))})
        (folder / "c.npy").unlink()
        verdict = self.ask(process, "check")
        self.assertEqual([verdict[key] for key in ("status", "tensors", "damaged")], [0, 2, 0])

    def test_new_files_and_steps_are_noticed(self):
        for new in "step_1/b.npy", "step_3/a.npy", "best.npy":
            for layout in "{}", "rank0/{}":
                with self.subTest(new, layout=layout):
                    files = {layout.format(f"step_{s}/a.npy"): npy([1]) for s in (1, 2)}
                    folder = write_files(
                        self.fresh(), files | {name.replace("rank0", "rank1"): npy([1]) for name in files}
                    )
                    process = self.watch(folder)
                    self.assertEqual(self.ask(process, "check")["status"], 0)
                    write_files(folder, {layout.format(new): npy([NAN])})
                    self.assertEqual(self.ask(process, "check")["bad"], 1)


class Optimizers(Case):
    def write_checkpoint(self, lengths, groups, **more):
        """Layer i has a weight of lengths[i] elements, and its state is full of i. `groups` lists the layers."""
        layers = [layer for group in groups for layer in group]
        state = {at: {"exp_avg": tensor([layer] * lengths[layer])} for at, layer in enumerate(layers)}
        positions = [{"params": [layers.index(layer) for layer in group], **more} for group in groups]
        model = {f"fc{i}": tensor([0] * length) for i, length in enumerate(lengths)}
        files = {"all.pt": torch_file({"model": model, "optimizer": {"state": state, "param_groups": positions}})}
        return write_files(self.fresh(), files) / "all.pt"

    def assert_named(self, path, named, unnamed=()):
        for layer in named:
            self.assertEqual(self.answer(path, f"pt optimizer.state.model.fc{layer}.exp_avg")["values"][0], layer)
        for layer in unnamed:
            self.assert_refused(path, f"pt optimizer.state.model.fc{layer}.exp_avg", "no tensor")

    def test_a_real_checkpoint_has_names_and_settings(self):
        path = FIXTURES / "arrays/training.pt"
        self.assertEqual(self.answer(path, "pt optimizer.state.model.2.weight.step")["name"], "optimizer.state.2.step")
        self.assertRegex(self.text(path, "run_info"), r"(?s)param_groups.0.lr\W+0.003\n.*param_groups.0.eps\W+1e-06\n")

    def test_a_bad_state_is_reported_with_its_parameter_and_its_step(self):
        state = {"state": {0: {"exp_avg": tensor([NAN, 1])}}, "param_groups": [{"params": [0]}]}
        folder = write_files(self.fresh(), {"checkpoint-500/optimizer.pt": torch_file(state)})
        for step in 100, 500:
            write_safetensors(folder / f"checkpoint-{step}/model.safetensors", {"head": [1, 2], "norm": [1]})
        expected = "NaN in optimizer/state.0.exp_avg (optimizer/state.head.exp_avg), run 1 (checkpoint-500)"
        self.assertIn(expected, self.text(folder, "check", status=1))

    def test_tied_weights_are_marked(self):
        shared = Storage(floats([1, 2]))
        views = {
            "embed": view(shared, [2]),
            "half": view(shared, [1]),
            "copy": tensor([1, 2]),
            "head": view(shared, [2]),
        }
        path = write_files(self.fresh(), {"a.pt": torch_file(views)}) / "a.pt"
        self.assertEqual([each["tied_to"] for each in self.answer(path, "lt")["tensors"]], [None, None, None, "embed"])
        self.assertIn("head  (tied to embed)", self.text(path, "lt -l"))
        self.assertIn("tied to: embed", self.text(path, "pt head"))

    def test_shapes_in_the_models_order_prove_the_match(self):
        self.assert_named(self.write_checkpoint([1, 2, 2, 3], [[0, 1, 2, 3]]), range(4))
        self.assert_named(self.write_checkpoint([1, 4, 2, 5, 2, 5, 3, 6], [[0, 2, 4, 6], [1, 3, 5, 7]]), range(8))

    def test_what_could_be_either_gets_no_name(self):
        self.assert_named(self.write_checkpoint([1, 2, 2, 3], [[3, 2, 1, 0]]), [0, 3], [1, 2])
        self.assert_named(self.write_checkpoint([1, 2, 2, 3], [[0, 2, 3]]), [0, 3], [1, 2])
        self.assert_named(self.write_checkpoint([2, 2], [[1, 0]]), [], [0, 1])
        self.assert_named(self.write_checkpoint([2, 3, 2, 3], [[2, 3], [0, 1]]), [], range(4))

    def test_names_that_the_optimizer_was_given_count(self):
        self.assert_named(self.write_checkpoint([2, 2], [[1, 0]], param_names=["model.fc1", "model.fc0"]), [0, 1])
