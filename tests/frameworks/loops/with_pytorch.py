"""Loops of PyTorch. Each is profiled from its first batch, with no warm-up."""

from contextlib import contextmanager
from pathlib import Path

import torch
from recording import LOGS, main, step_ms, timed
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torch.utils.data import DataLoader, TensorDataset

WIDTH = 784


@contextmanager
def profiled():
    with torch.profiler.profile() as profile:
        yield
    Path(LOGS).mkdir()
    profile.export_chrome_trace(f"{LOGS}/trace.json")


def network(inputs: int = WIDTH, outputs: int = 10):
    return nn.Sequential(nn.Linear(inputs, 2048), nn.ReLU(), nn.Linear(2048, outputs))


def batches(count: int, size: int = 128, **options):
    return DataLoader(
        TensorDataset(torch.rand(count * size, WIDTH), torch.randint(10, (count * size,))), size, **options
    )


def validation_under_no_grad():
    model, training, held_out = network(), batches(8, shuffle=True), batches(20)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    with profiled():
        for _ in range(3):
            for images, labels in timed(training):
                cross_entropy(model(images), labels).backward()
                optimizer.step()
                optimizer.zero_grad()
            with torch.no_grad():
                for images, labels in held_out:
                    cross_entropy(model(images), labels).item()


def with_a_schedule():
    """The loop ends before the schedule does, so that no step includes the saving of the trace."""
    model, schedule = network(), torch.profiler.schedule(wait=1, warmup=1, active=16, repeat=1)
    optimizer = torch.optim.Adam(model.parameters())
    with torch.profiler.profile(
        schedule=schedule, on_trace_ready=torch.profiler.tensorboard_trace_handler(LOGS)
    ) as run:
        for images, labels in timed(batches(17)):
            optimizer.zero_grad()
            cross_entropy(model(images), labels).backward()
            optimizer.step()
            run.step()
    del step_ms[:2]


def gan_with_two_optimizers():
    generator, critic, training = network(64, WIDTH), network(WIDTH, 1), batches(7)
    for_generator, for_critic = (torch.optim.Adam(part.parameters(), 2e-4) for part in (generator, critic))

    def judge(images, truth: float):
        scores = critic(images)
        binary_cross_entropy_with_logits(scores, torch.full_like(scores, truth)).backward()

    with profiled():
        for _ in range(2):
            for real, _ in timed(training):
                critic.zero_grad()
                judge(real, 1)
                fake = generator(torch.randn(len(real), 64))
                judge(fake.detach(), 0)
                for_critic.step()
                generator.zero_grad()
                judge(fake, 1)
                for_generator.step()


def update_by_hand():
    model, training = network(), batches(6)
    with profiled():
        for _ in range(3):
            for images, labels in timed(training):
                cross_entropy(model(images), labels).backward()
                with torch.no_grad():
                    for weights in model.parameters():
                        weights -= 1e-3 * weights.grad
                    model.zero_grad()


def accumulation():
    model, training = network(), batches(32, 64)
    optimizer = torch.optim.AdamW(model.parameters())
    with profiled():
        data = iter(training)
        for _ in timed(range(8)):
            for _ in range(4):
                images, labels = next(data)
                (cross_entropy(model(images), labels) / 4).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()


def gan_without_a_loader():
    generator, critic, real = network(64, WIDTH), network(WIDTH, 1), torch.rand(128, WIDTH)
    for_generator, for_critic = (torch.optim.RMSprop(part.parameters(), 1e-4) for part in (generator, critic))
    with profiled():
        for _ in timed(range(10)):
            for_critic.zero_grad()
            fake = generator(torch.randn(128, 64))
            (critic(fake.detach()).mean() - critic(real).mean()).backward()
            for_critic.step()
            for_generator.zero_grad()
            (-critic(fake).mean()).backward()
            for_generator.step()


def lbfgs():
    model, (images, labels) = network(), next(iter(batches(1)))
    optimizer = torch.optim.LBFGS(model.parameters(), 0.01, max_iter=3, history_size=2)

    def closure():
        optimizer.zero_grad()
        loss = cross_entropy(model(images), labels)
        loss.backward()
        return loss

    with profiled():
        for _ in timed(range(8)):
            optimizer.step(closure)


def loader_with_workers():
    model, training, held_out = network(), batches(10, num_workers=2), batches(5, num_workers=2)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)
    with profiled():
        for _ in range(2):
            for images, labels in timed(training):
                optimizer.zero_grad()
                cross_entropy(model(images), labels).backward()
                optimizer.step()
            with torch.inference_mode():
                for images, _ in held_out:
                    model(images).argmax(1)


def evaluation_only():
    model, held_out, right = network().eval(), batches(15, 512), 0
    with profiled(), torch.no_grad():
        for images, labels in timed(held_out):
            right += (model(images).argmax(1) == labels).sum().item()


def compiled_model_and_optimizer():
    model, training = network(), batches(8)
    optimizer = torch.optim.Adam(model.parameters())
    forward, update = torch.compile(model), torch.compile(lambda: optimizer.step())
    with profiled():
        for _ in range(2):
            for images, labels in timed(training):
                optimizer.zero_grad()
                cross_entropy(forward(images), labels).backward()
                update()


def validation_now_and_then_without_a_loader():
    model, (images, labels), (held_out, _) = network(), next(iter(batches(1, 1024))), next(iter(batches(1, 2048)))
    optimizer = torch.optim.Adam(model.parameters())
    with profiled():
        for _ in range(4):
            for _ in timed(range(5)):
                chosen = torch.randint(1024, (128,))
                loss = cross_entropy(model(images[chosen]), labels[chosen])
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            with torch.no_grad():
                model(held_out).argmax(1).sum().item()


if __name__ == "__main__":
    main(globals())
