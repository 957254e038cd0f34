#pragma once

#include <memory>
#include <utility>

#include "core/backend.h"

namespace trainmark {

/// Passes everything on to a real kernel. A test's build overrides `run`.
class WrappedKernel : public Kernel {
 public:
  explicit WrappedKernel(std::unique_ptr<Kernel> real) : real_(std::move(real)) {}

  std::string implementation() const override { return real_->implementation(); }
  size_t workspace_bytes() const override { return real_->workspace_bytes(); }
  size_t thread_memory_bytes() const override { return real_->thread_memory_bytes(); }
  size_t state_bytes() const override { return real_->state_bytes(); }
  void load(const Arguments& arguments) override { real_->load(arguments); }
  void run(const Arguments& arguments) override { real_->run(arguments); }

 private:
  std::unique_ptr<Kernel> real_;
};

/// Passes everything on to a real backend, and wraps each of its kernels in a `Wrapper`.
template <class Wrapper>
class WrappedBackend : public Backend {
 public:
  explicit WrappedBackend(std::unique_ptr<Backend> real) : real_(std::move(real)) {}

  std::unique_ptr<Kernel> prepare(const KernelSpec& spec) override {
    return std::make_unique<Wrapper>(real_->prepare(spec), spec);
  }
  void join(Ranks& ranks) override { real_->join(ranks); }
  size_t free_bytes() override { return real_->free_bytes(); }
  Capabilities capabilities() const override { return real_->capabilities(); }
  Buffer allocate(size_t bytes) override { return real_->allocate(bytes); }
  Buffer allocate_host(size_t bytes) override { return real_->allocate_host(bytes); }
  void upload(void* device, const void* host, size_t bytes) override {
    real_->upload(device, host, bytes);
  }
  void download(void* host, const void* device, size_t bytes) override {
    real_->download(host, device, bytes);
  }
  void synchronize() override { real_->synchronize(); }
  std::unique_ptr<Step> record(const Schedule& schedule) override {
    return real_->record(schedule);
  }
  std::unique_ptr<Control> make_control() override { return real_->make_control(); }

 private:
  std::unique_ptr<Backend> real_;
};

}  // namespace trainmark
